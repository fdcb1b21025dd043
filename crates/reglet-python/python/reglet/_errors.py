"""What building a kernel can raise or warn about."""


class BuildError(RuntimeError):
    """A kernel could not be built."""

    __module__ = "reglet"


class CompilerError(BuildError):
    """The C compiler is missing, or it or NVRTC failed."""

    __module__ = "reglet"


class UnsupportedError(BuildError, NotImplementedError):
    """The kernel uses something that Reglet does not translate. The message names it."""

    __module__ = "reglet"


class DeviceError(RuntimeError):
    """A package, the driver or a GPU that CUDA needs is missing, or the driver reports a fault."""

    __module__ = "reglet"


class UnsetTemporaryWarning(UserWarning):
    """A stencil may read a temporary at a point or level where it is unset, and get zero."""

    __module__ = "reglet"
