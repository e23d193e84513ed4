"""The one exception that means "the input is at fault", as opposed to a bug."""


class InputError(ValueError):
    """A frame, file or setting that cannot be used. The message names the cause and, where known, the fix."""
