"""An icon on the desktop that starts the app with no terminal."""

import plistlib
import re
import shlex
import sys
from pathlib import Path

from platformdirs import user_data_path, user_desktop_path

_ICON = Path(__file__).with_name("page") / "icon.svg"


def write_launchers(model: Path | None) -> list[Path]:
    """They name this install's Python, so they work wherever the `insulator` command is or is not."""
    command = [sys.executable, "-P", "-m", "insulator", "app", *([f"--model={model}"] if model else [])]
    files = {"win32": _windows, "darwin": _mac}.get(sys.platform, _linux)(user_desktop_path(), command)
    for path, content in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode(errors="surrogateescape"))
        path.chmod(0o755)
    return list(files)


def _linux(desktop: Path, command: list[str]) -> dict[Path, str]:
    """Some desktops show no icons, so the menu gets one too."""
    quoted = " ".join('"' + re.sub(r'["`$\\]', r"\\\g<0>", word) + '"' for word in command)
    lines = (
        "[Desktop Entry]",
        "Type=Application",
        "Name=Insulator",
        "Comment=Find insulator defects in drone photos",
        "Exec=" + quoted.replace("\\", "\\\\").replace("%", "%%"),
        f"Icon={_ICON}",
        "Terminal=false",
        "Categories=Science;",
    )
    places = desktop / "Insulator.desktop", user_data_path() / "applications" / "insulator.desktop"
    return dict.fromkeys(places, "\n".join(lines) + "\n")


def _mac(desktop: Path, command: list[str]) -> dict[Path, str]:
    """The script ends at once, or a second click would look for a window of its own to show."""
    contents = desktop / "Insulator.app" / "Contents"
    about = {"CFBundleExecutable": "insulator", "CFBundleName": "Insulator", "CFBundlePackageType": "APPL"}
    return {
        contents / "MacOS" / "insulator": f"#!/bin/sh\n{shlex.join(command)} >/dev/null 2>&1 &\n",
        contents / "Info.plist": plistlib.dumps(about).decode(),
    }


def _windows(desktop: Path, command: list[str]) -> dict[Path, str]:
    words = Path(command[0]).with_name("pythonw.exe"), *command[1:]
    quoted = " ".join(f'"{word}"' for word in words).replace("%", "%%")
    return {desktop / "Insulator.cmd": f'@chcp 65001 >nul\r\n@start "" {quoted}\r\n'}
