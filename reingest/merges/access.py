"""Whether upstream would accept this token's writes and reuse commands."""

from reingest.errors import BadInput
from reingest.findings import Finding
from reingest.findings.recovery import PIN_UNAUTHORIZED
from reingest.github.models import Comment
from reingest.services import Services


def require_write_access(services: Services) -> None:
    github = services.github
    if not github.profile().can_push:
        raise BadInput(
            f"{github.user.login} cannot write to {github.name}; use a maintainer's token"
        )


def pin_ignored(services: Services, comment: Comment | None) -> Finding:
    login = comment.author if comment else services.github.user.login
    owner = services.settings.repo.partition("/")[0]
    if comment is None:
        remedy = f"Give {login} the role write, maintain or admin; upstream refuses custom roles."
    elif comment.author_association == "MEMBER":
        remedy = (
            f"{login} is a private member of {owner}, and upstream's token cannot see that. "
            f"Make the membership public at {services.settings.web_url}/orgs/{owner}/people."
        )
    else:
        remedy = f"Use the token of a public member of {owner}, or of a collaborator."
    message = f"Upstream would ignore a reuse command from {login}, and sweep instead."
    return PIN_UNAUTHORIZED(message, remedy=remedy)
