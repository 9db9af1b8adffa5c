"""The process that runs upstream code. It may have another interpreter, so this package is written for Python 3.11."""
