"""The benchmarks, one file for each subject."""

IN_ORDER = [
    "peers",
    "slots",
    "delays",
    "waiting",
    "blocks",
    "server",
    "takes",
    "times",
    "crowds",
    "questions",
    "notifications",
    "reading",
    "records",
    "console",
    "processes",
    "features",
    "unattended",
    "files",
    "upgrade",
    "fleet",
]
