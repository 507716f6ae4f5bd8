"""What package managers print, which depends on caches, mirrors and what is already there."""

import re

_INSTALLS = r"\b(?:{})\b.*\b(?:install|uninstall|update|upgrade|remove|purge|create)\b"
_PIP = re.compile(_INSTALLS.format("pip3?"))
_SYSTEM = re.compile(_INSTALLS.format("apt|apt-get|conda|mamba|micromamba|uv"))
_PIP_LINE = re.compile(
    r"""\s*(?:Collecting|Downloading|Using\ cached|Requirement\ already|Looking\ in|Processing
    |Obtaining|Installing\ (?:collected|build|backend)|Successfully\ (?:installed|uninstalled|built)
    |Attempting\ uninstall|Found\ existing|Uninstalling|Not\ uninstalling|Can't\ uninstall
    |Building\ (?:wheel|editable)|Created\ wheel|Stored\ in|Preparing\ (?:editable\ )?metadata
    |Getting\ requirements|Checking\ if|Cloning|Running\ command|Resolved|WARNING:|DEPRECATION:
    |ERROR:\ pip's\ dependency|\S+\ \S+\ requires\ |\[notice\]|━|Note:\ you\ may\ need
    |\S+\ is\ already\ installed)""",
    re.VERBOSE,
)
# Only what they say once the packages are there, as they are in a rebuild.
_SYSTEM_LINE = re.compile(
    r"""\s*(?:(?:Hit|Get|Ign):\d|Fetched|Reading\ |Building\ dep|Solving\ dep|WARNING:|Summary:
    |\S+\ (?:is\ already\ the\ newest|set\ to\ manually)|\d+\ (?:upgraded|packages?\ can)
    |Upgrading:|All\ (?:requested\ )?packages|Transaction|Prefix:|Pinned\ packages|-\ python=
    |conda-forge/|Using\ |(?:Fetch|Pars|Resolv|Download)\w*\ .*(?:[Ss]hard|[Ii]ndex|Done|Start)
    |⚠\ Shard|Audited\ |warning\ +libmamba)""",
    re.VERBOSE,
)
# What they say while they install, which a rebuild has done beforehand.
_INSTALLING_LINE = re.compile(
    r"""\s*(?:Selecting\ previously|Preparing\ to\ unpack|Unpacking\ |Setting\ up\ |Removing\s
    |Processing\ triggers|debconf:|update-alternatives:|Running\ hooks|done\.$|(?:Unl|L)inking\s
    |(?:Prepared|Installed|Uninstalled)\ \d+\ package|[+-]\ \S+==)""",
    re.VERBOSE,
)


def without_chatter(code: str, old: list[str], new: list[str]) -> tuple[list[str], list[str]]:
    """The lines to compare from two runs of a step."""
    if _PIP.search(code):
        old, new = ([line for line in lines if not _PIP_LINE.match(line)] for lines in (old, new))
    return _without_system_chatter(old, new) if _SYSTEM.search(code) else (old, new)


def _without_system_chatter(old: list[str], new: list[str]) -> tuple[list[str], list[str]]:
    """Packages' scripts print what they like, so lines amid the installer's own may vanish."""
    old = [line for line in old if line.strip()]
    new = [line for line in new if line.strip() and not _SYSTEM_LINE.match(line)]
    own = [
        n for n, line in enumerate(old) if _SYSTEM_LINE.match(line) or _INSTALLING_LINE.match(line)
    ]
    if not own:
        return old, new
    before, amid, after = old[: own[0]], iter(old[own[0] : own[-1] + 1]), old[own[-1] + 1 :]
    kept = [line for line in new[len(before) : len(new) - len(after)] if line in amid]
    return before + kept + after, new
