"""Model files taken apart and put together again, with nothing but zipfile and json."""

import json
import zipfile

import numpy as np


class Contents:
    def __init__(self, path):
        with zipfile.ZipFile(path) as archive:
            self.mark = json.loads(archive.read("hornbeam.json"))
            self.state = json.loads(archive.read("state.json"))
            count = len(archive.namelist()) - 2
            self.arrays = [archive.read(f"arrays/{number}") for number in range(count)]

    def array(self, form):
        return np.frombuffer(self.arrays[form["member"]], form["dtype"]).copy()

    def replace(self, form, array):
        self.arrays[form["member"]] = array.tobytes()
        form.update(dtype=array.dtype.str, shape=list(array.shape))

    def write(self, path, compression=zipfile.ZIP_STORED):
        with zipfile.ZipFile(path, "w", compression) as archive:
            archive.writestr("hornbeam.json", json.dumps(self.mark))
            archive.writestr("state.json", json.dumps(self.state))
            for number, content in enumerate(self.arrays):
                archive.writestr(f"arrays/{number}", content)
        return path
