"""A repository's files, held in memory."""


class MemoryTree:
    misnamed = ()

    def __init__(self, files):
        self.files = {
            path: text.encode() if isinstance(text, str) else text for path, text in files.items()
        }

    @property
    def paths(self):
        return self.files.keys()

    def read(self, path):
        return self.files.get(path)
