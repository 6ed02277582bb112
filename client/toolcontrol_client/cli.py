"""The `toolcontrol-client` command. Each subcommand imports only what it needs."""

import argparse
import os
import sys

from toolcontrol_client.hooks import commands as hook_commands


def main() -> None:
    parser = _parser()
    options = parser.parse_args()
    if options.command in ("hook", "hook-report", "hook-install", "hook-check"):
        hook_commands.run(options, parser)
    elif options.command == "hook-policy":
        from toolcontrol_client.ready_policy import ready_policy

        project = options.project and os.path.abspath(options.project)
        sys.stdout.write(ready_policy(options.approver, options.host, project))
    elif options.command == "policy":
        from toolcontrol_client import policy_files

        sys.exit(policy_files.run(options))
    elif options.command == "bridge":
        from toolcontrol_client import bridge

        bridge.main(options.url, options.key_file, options.profile)
    else:
        _sign_in_or_out(options)


def _sign_in_or_out(options: argparse.Namespace) -> None:
    from toolcontrol_client import logins, server, signing_in

    try:
        login = logins.Login(server.server_url(options.url), options.profile)
        (signing_in.log_in if options.command == "login" else signing_in.log_out)(login)
    except (ValueError, OSError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("Not signed in.")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="toolcontrol-client", description="Connect a host to a Toolcontrol server.")
    commands = parser.add_subparsers(dest="command", required=True)
    place = argparse.ArgumentParser(add_help=False)
    place.add_argument("--url", help="the server's URL (default: TOOLCONTROL_URL)")
    place.add_argument("--profile", metavar="NAME", help="names a second sign-in to that server, for another agent")
    server = argparse.ArgumentParser(add_help=False, parents=[place])
    server.add_argument(
        "--key-file", help="a file with the agent's key (default: TOOLCONTROL_KEY, or else your sign-in)"
    )

    commands.add_parser("login", parents=[place], help="sign in as yourself, for the hook and the bridge")
    commands.add_parser("logout", parents=[place], help="end that sign-in")
    hook_commands.add_to(commands, server)

    policy = commands.add_parser("hook-policy", help="print a policy for a coding agent's built-in tools")
    hook_commands.add_host(policy)
    policy.add_argument("--project", help="the one folder to work in (default: whichever project a call names)")
    policy.add_argument("--approver", action="append", required=True, metavar="EMAIL", help="repeat for several")

    commands.add_parser("bridge", parents=[server], help="serve the MCP gateway over stdio")
    _add_policy(commands.add_parser("policy", help="plan, apply or export policy, with an admin token"))
    return parser


def _add_policy(parser: argparse.ArgumentParser) -> None:
    server = argparse.ArgumentParser(add_help=False)
    server.add_argument("--url", help="the server's URL (default: TOOLCONTROL_URL)")
    server.add_argument("--token-file", help="a file with an admin token (default: TOOLCONTROL_TOKEN)")
    files = argparse.ArgumentParser(add_help=False, parents=[server])
    files.add_argument("files", metavar="FILE", nargs="+")
    files.add_argument("--prune", action="store_true", help="archive the team's agents that no file names")

    actions = parser.add_subparsers(dest="action", required=True)
    plan = actions.add_parser("plan", parents=[files], help="print what the files would change, and its replay")
    plan.add_argument("--days", type=int, default=30, help="replay the calls of so many days (default: 30; 0: none)")
    plan.add_argument("--fail-on-drift", action="store_true", help="exit with 2 if anything would change")
    apply = actions.add_parser("apply", parents=[files], help="make policy what the files say")
    apply.add_argument("--comment", default="", help="kept with the version")
    apply.add_argument("--plan", default="", help="refuse unless it still does what this plan said")
    actions.add_parser("export", parents=[server], help="print the policy that the token may see, as YAML")
