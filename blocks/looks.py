"""How the blocks look in Prefect's UI."""

from prefect.settings import get_current_settings
from pydantic import HttpUrl


def logo_url() -> HttpUrl | None:
    """Returns an icon that the UI serves itself. Without a logo it shows a broken image."""
    ui = get_current_settings().ui_url
    return HttpUrl(f"{ui.removesuffix('/v2')}/v2/ico/apple-touch-icon.png") if ui else None
