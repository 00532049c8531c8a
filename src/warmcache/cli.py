"""The terminal's front: `warmcache init`, `check`, `list`, `run` and `cache`."""

import argparse
import io
import json
import sys
import warnings
from dataclasses import asdict
from pathlib import Path

from warmcache import running, working_copy
from warmcache.course import ROOT, CourseError, Exercise, exercises, find_exercise, lessons

# Each command imports what it needs, so that `run` adds little to the user's process.


def _init(options: argparse.Namespace) -> int:
    directory = options.directory.expanduser()
    added, kept = working_copy.create(directory)
    first = directory / lessons()[0].notebook.relative_to(ROOT)
    print(f"Added {added} files and left {kept} as they were. The course starts at {first}")
    return 0


def _default_file(exercise: Exercise) -> Path:
    if copy := working_copy.find(Path.cwd()):
        return copy / exercise.starter.relative_to(ROOT)
    raise CourseError(
        "There is no working copy here. Change into one, make one with `warmcache init DIR`, "
        "or name the file to grade."
    )


def _check(options: argparse.Namespace) -> int:
    from warmcache.display.verdict import show_verdict
    from warmcache.grading.grader import grade_file
    from warmcache.grading.progress import record_pass

    exercise = find_exercise(options.name)
    verdict = grade_file(exercise, options.file or _default_file(exercise))
    if verdict.status == "passed" and (note := record_pass(exercise.name)):
        print(note, file=sys.stderr)
    if options.json:
        fields = {"verdict": verdict.status, "message": verdict.message, "line": verdict.line}
        goals = {goal.text: goal.is_met for goal in verdict.goals}
        output = "".join(verdict.outputs)[:10_000]
        print(json.dumps(fields | {"output": output, "goals": goals}, indent=2))
    else:
        print(show_verdict(verdict))
    return 0 if verdict.status == "passed" else 1


def _list(options: argparse.Namespace) -> int:
    from warmcache.display.course_map import show_course_map
    from warmcache.grading.progress import passed_exercises

    passed = passed_exercises()
    if not options.json:
        print(show_course_map(passed))
        return 0
    root = working_copy.find(Path.cwd()) or ROOT
    entries = [
        {
            "name": exercise.name,
            "lesson": exercise.lesson,
            "starter": str(root / exercise.starter.relative_to(ROOT)),
            "solution": str(root / exercise.solution.relative_to(ROOT)),
            "passed": exercise.name in passed,
        }
        for exercise in exercises()
    ]
    print(json.dumps(entries, indent=2))
    return 0


def _cache(options: argparse.Namespace) -> int:
    from warmcache.display.cache_listing import listing_text
    from warmcache.observe.cache_files import list_cache

    directory = options.directory.expanduser()
    if not directory.is_dir():
        raise CourseError(f"{directory} is not a directory.")
    listing = list_cache(directory)
    as_json = json.dumps({"version": 1, **asdict(listing)}, indent=2)
    print(as_json if options.json else listing_text(listing))
    is_damaged = any(entry.damage for entry in listing.entries)
    return int(is_damaged or bool(listing.unsafe or listing.unreadable))


def _run(parser: argparse.ArgumentParser, arguments: list[str]) -> int:
    """Outside `main`'s handlers, for the program's errors and warnings are its own."""
    words, ours = [*arguments, "", ""], 1
    while words[ours].startswith("--json"):
        ours += 1 if "=" in words[ours] else 2
    # Whatever follows the script or the module is the program's, dashes and all.
    ours += 2 if words[ours] in ("-m", "--") else 1
    options = parser.parse_args(arguments[:ours])
    target, is_module = options.module or options.script, bool(options.module)
    try:
        running.check(target, is_module, options.json)
    except CourseError as error:
        print(f"warmcache: {error}", file=sys.stderr)
        return 2
    running.run(target, is_module, arguments[ours:], options.json)
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="warmcache", description="The Warm Cache course.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    init = commands.add_parser("init", help="lay out a working copy; overwrites nothing")
    init.add_argument("directory", type=Path, metavar="DIR")
    init.set_defaults(command=_init)

    check = commands.add_parser("check", help="grade an exercise")
    check.add_argument("name", metavar="NAME")
    check.add_argument(
        "file", type=Path, nargs="?", metavar="FILE", help="default: its file in the working copy"
    )
    check.set_defaults(command=_check)

    listing = commands.add_parser("list", help="show the exercises and your progress")
    listing.set_defaults(command=_list)

    run = commands.add_parser(
        "run",
        help="run a program as python would, and explain its compiles",
        usage="warmcache run [--json FILE] (SCRIPT | -m MODULE) [ARG ...]",
        allow_abbrev=False,
    )
    run.add_argument("--json", type=Path, metavar="FILE", help="also write the report to FILE")
    program = run.add_mutually_exclusive_group(required=True)
    program.add_argument("script", nargs="?", metavar="SCRIPT")
    program.add_argument("-m", dest="module", metavar="MODULE", help="run a module instead")

    cache = commands.add_parser("cache", help="list a JAX or Numba cache; changes nothing")
    cache.add_argument("directory", type=Path, metavar="DIR")
    cache.set_defaults(command=_cache)

    for command in (check, listing, cache):
        command.add_argument("--json", action="store_true", help="print JSON")
    return parser


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    if arguments[:1] == ["run"]:
        return _run(_parser(), arguments)
    # Older versions of argparse lose an optional FILE that comes after a flag.
    options = _parser().parse_args(sorted(arguments, key=lambda word: word == "--json"))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # an answer may print what a console cannot
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: print(message, file=sys.stderr)
            status: int = options.command(options)
        return status
    except (CourseError, OSError) as error:
        print(f"warmcache: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("warmcache: stopped", file=sys.stderr)
        return 130
