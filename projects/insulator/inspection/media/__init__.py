"""What was captured, and where the camera pointed."""

from insulator.inspection.media.capture import Capture, Position, read_capture
from insulator.inspection.media.card import JOURNAL, REVIEWED, THERMAL, Source, find_sources
from insulator.inspection.media.identity import digest_of, identity_of
from insulator.inspection.media.quality import why_unusable
from insulator.inspection.media.subtitles import Subtitles, subtitles_of
from insulator.inspection.media.video import Frame, frames_at, sample_frames

__all__ = [
    "JOURNAL",
    "REVIEWED",
    "THERMAL",
    "Capture",
    "Frame",
    "Position",
    "Source",
    "Subtitles",
    "digest_of",
    "find_sources",
    "frames_at",
    "identity_of",
    "read_capture",
    "sample_frames",
    "subtitles_of",
    "why_unusable",
]
