"""Finding configs and checkpoints by a path, a packaged name or an address."""

import hashlib
import sys
from pathlib import Path

from insulator.compat.configs import CONFIGS
from insulator.core.errors import InsulatorError
from insulator.core.kinds import guess

SHIPPED = Path(__file__).resolve().parents[1] / "weights"
CONFIG_FOLDERS = (CONFIGS, CONFIGS / "ablations", CONFIGS / "baselines")  # those with whole configs


def find_config(config: str | Path) -> Path:
    """A file, or the name of a packaged config."""
    packaged = {path.stem: path for folder in CONFIG_FOLDERS for path in folder.glob("*.py")}
    for path in (Path(config), CONFIGS / f"{str(config).removesuffix('.py')}.py", packaged.get(str(config))):
        if path and path.is_file():
            return path
    raise InsulatorError(f"{config}: no such config{guess(Path(config).stem, packaged)}")


def find_checkpoint(name: str | Path) -> Path:
    """A file, the name of shipped weights such as "insulator_rt", or an address, which is downloaded once."""
    if str(name).startswith(("https://", "http://")):
        return _downloaded(str(name))
    for path in (Path(name), SHIPPED / f"{name}.pth"):
        if path.is_file():
            return path
    raise InsulatorError(f"{name}: no such checkpoint")


def _downloaded(address: str) -> Path:
    from torch import hub

    path = Path(hub.get_dir(), "checkpoints", hashlib.sha256(address.encode()).hexdigest()[:16] + ".pth")
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            hub.download_url_to_file(address, str(path), progress=sys.stderr.isatty())
        except OSError as error:
            raise InsulatorError(f"{address} cannot be downloaded ({error}): give the path of a copy") from error
    return path
