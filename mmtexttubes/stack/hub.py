"""Files in Hugging Face repositories."""

from pathlib import Path

from mmtexttubes.errors import UserError

HUB = "hf://"


def from_hub(location: str, advice: str = "") -> Path:
    """`hf://OWNER/REPOSITORY[@REVISION]/FILE`, through Hugging Face's own cache and login."""
    from huggingface_hub import hf_hub_download

    try:
        owner, repository, name = location.removeprefix(HUB).split("/", 2)
        repository, _, revision = repository.partition("@")
        return Path(hf_hub_download(f"{owner}/{repository}", name, revision=revision or None))
    except Exception as error:  # those of its HTTP client come through too
        raise UserError(f"could not download {location} ({type(error).__name__}){advice}") from error
