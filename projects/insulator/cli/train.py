"""insulator train"""

from argparse import SUPPRESS, ArgumentParser, Namespace
from pathlib import Path

from insulator.cli.options import add_config_options, overrides_from


def configure(parser: ArgumentParser) -> None:
    add_config_options(parser)
    parser.add_argument("--epochs", type=int, metavar="N", help="every schedule follows it")
    parser.add_argument("--batch-size", type=int, metavar="N", help="for each process")
    parser.add_argument("--load-from", metavar="CHECKPOINT", help="fine-tune from these weights")
    parser.add_argument("--work-dir", type=Path, metavar="DIR", help="default: a new folder under work_dirs/")
    parser.add_argument("--resume", action="store_true", help="go on from the run's last.pth")
    parser.add_argument("--amp", action="store_const", const="bf16", help="compute in bf16 even where that is not fast")
    parser.add_argument(
        "--launcher", choices=["none", "pytorch", "slurm", "mpi"], help="default: torchrun, if it ran this"
    )
    parser.add_argument("--local-rank", "--local_rank", help=SUPPRESS)  # torch.distributed.launch passes it


def run(args: Namespace) -> None:
    from insulator.apis import train

    work_dir = train(args.config, overrides_from(args), work_dir=args.work_dir, resume=args.resume)
    from mmengine.dist import is_distributed, is_main_process
    from torch.distributed import destroy_process_group

    if is_main_process():
        print(f"Weights: {work_dir / 'best.pth'}\nCurves: {work_dir / 'curves.png'}")
    if is_distributed():
        destroy_process_group()
