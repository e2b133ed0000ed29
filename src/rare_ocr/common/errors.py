"""The exceptions that rare-ocr raises for invalid input."""


class RareError(ValueError):
    """The base class of the package's errors. The message names the invalid input and the cause."""


class ImageError(RareError):
    """An input cannot be decoded as an image, or exceeds a size limit."""


class ModelError(RareError):
    """A model file or checkpoint is corrupt, of another format, or of a newer version."""


class DatasetError(RareError):
    """A dataset cannot be opened or parsed."""


class ConstraintError(RareError):
    """A lexicon, pattern or allowlist is invalid."""


class RegionError(RareError):
    """A polygon or a region file is invalid."""
