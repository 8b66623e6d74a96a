"""Findings on videos, which the app stores apart from benchmark rows."""

from reingest.findings import stop, warn

VIDEOS_INCOMPLETE = stop(
    "videos-incomplete",
    "The sweep lacks a video bundle or its manifest, so upstream would publish none of it.",
    "Only a full sweep in which every video job passed can be published.",
)
VIDEOS_MISSING = stop(
    "videos-missing",
    "The merge's run asked the app to store the videos, but the app does not have them all.",
    "Read the log of the app's workflow h3-media.yml, and re-run it once the cause is fixed.",
)
VIDEOS_UNKNOWN = warn(
    "videos-unknown",
    "The app was asked to store the videos, but its API does not say whether it has.",
    "Look for the run in the video history on the dashboard, and at the app's h3-media.yml.",
)
