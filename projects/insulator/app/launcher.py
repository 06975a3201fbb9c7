"""An icon on the desktop that starts the app with no terminal."""

import plistlib
import re
import shlex
import sys
from pathlib import Path

from platformdirs import user_data_path, user_desktop_path

_ARGUMENTS = ("-P", "-m", "insulator", "app")
_ICON = Path(__file__).with_name("page") / "icon.svg"


def write_launchers() -> list[Path]:
    """They name this install's Python, so they work wherever the `insulator` command is or is not."""
    files = {"win32": _windows, "darwin": _mac}.get(sys.platform, _linux)(user_desktop_path())
    for path, content in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode(errors="surrogateescape"))
        path.chmod(0o755)
    return list(files)


def _linux(desktop: Path) -> dict[Path, str]:
    """Some desktops show no icons, so the menu gets one too."""
    quoted = re.sub(r'["`$\\]', r"\\\g<0>", sys.executable).replace("\\", "\\\\").replace("%", "%%")
    lines = (
        "[Desktop Entry]",
        "Type=Application",
        "Name=Insulator",
        "Comment=Find insulator defects in drone photos",
        f'Exec="{quoted}" {" ".join(_ARGUMENTS)}',
        f"Icon={_ICON}",
        "Terminal=false",
        "Categories=Science;",
    )
    places = desktop / "Insulator.desktop", user_data_path() / "applications" / "insulator.desktop"
    return dict.fromkeys(places, "\n".join(lines) + "\n")


def _mac(desktop: Path) -> dict[Path, str]:
    """The script ends at once, or a second click would look for a window of its own to show."""
    contents = desktop / "Insulator.app" / "Contents"
    about = {"CFBundleExecutable": "insulator", "CFBundleName": "Insulator", "CFBundlePackageType": "APPL"}
    return {
        contents / "MacOS" / "insulator": f"#!/bin/sh\n{shlex.join([sys.executable, *_ARGUMENTS])} >/dev/null 2>&1 &\n",
        contents / "Info.plist": plistlib.dumps(about).decode(),
    }


def _windows(desktop: Path) -> dict[Path, str]:
    python = str(Path(sys.executable).with_name("pythonw.exe")).replace("%", "%%")
    return {desktop / "Insulator.cmd": f'@chcp 65001 >nul\r\n@start "" "{python}" {" ".join(_ARGUMENTS)}\r\n'}
