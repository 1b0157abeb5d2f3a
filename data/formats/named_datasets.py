"""The datasets that `--data` accepts by name."""

import hashlib
from pathlib import Path

from spanzoo.data.errors import InputError
from spanzoo.data.files.compression import read_bytes
from spanzoo.data.files.download import download_file, find_data_file

SQUAD_URL = "https://rajpurkar.github.io/SQuAD-explorer/dataset/"
SAMPLE_DIRECTORY = Path(__file__).parents[1] / "sample"

NAMED_DATASETS = {
    "squad": {"train": "train-v1.1.json", "dev": "dev-v1.1.json"},
    "squad2": {"train": "train-v2.0.json", "dev": "dev-v2.0.json"},
    "sample": {"train": "train.json", "dev": "validation.json"},
}
CHECKSUMS = {
    "train-v1.1.json": "3527663986b8295af4f7fcdff1ba1ff3f72d07d61a20f487cb238a6ef92fd955",
    "dev-v1.1.json": "95aa6a52d5d6a735563366753ca50492a658031da74f301ac5238b03966972c9",
    "train-v2.0.json": "68dcfbb971bd3e96d5b46c7177b16c1a4e7d4bdef19fb204502738552dede002",
    "dev-v2.0.json": "80a5225e94905956a6446d296ca1093975c4d3b3260f1d6c8f68bc2ab77182d8",
}


def read_named_dataset(name: str, split: str) -> tuple[Path, bytes]:
    """Returns the path and decompressed content of the `split` file of dataset `name`. Downloads a missing file."""
    if split not in NAMED_DATASETS[name]:
        raise InputError(f"{name} has no split {split!r}. Choose from: {', '.join(NAMED_DATASETS[name])}.")
    filename = NAMED_DATASETS[name][split]
    if name == "sample":
        path = SAMPLE_DIRECTORY / filename
        return path, read_bytes(path)

    path = find_data_file(filename) or download_file(SQUAD_URL + filename, filename, CHECKSUMS[filename])
    content = read_bytes(path)
    if hashlib.sha256(content).hexdigest() != CHECKSUMS[filename]:
        raise InputError(
            f"{path} isn't the official {filename}: its checksum doesn't match. "
            "Delete it to download it again, or pass its path to --data to use it unchanged."
        )
    return path, content
