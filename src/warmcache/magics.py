"""The notebook's front: `%%exercise`, `%%scratch` and `%%watch`."""

import ast
from typing import Any

from IPython.core.error import UsageError
from IPython.core.magic import Magics, cell_magic, magics_class
from IPython.display import display
from IPython.utils.capture import capture_output

from warmcache import lab
from warmcache.course import CourseError, find_exercise
from warmcache.display.verdict import show_verdict
from warmcache.grading.grader import grade
from warmcache.grading.progress import record_pass
from warmcache.watching import watch


class GradingStopped(KeyboardInterrupt):
    def _render_traceback_(self) -> list[str]:
        return ["Grading was stopped."]


@magics_class
class CourseMagics(Magics):
    shell: Any

    @cell_magic
    def exercise(self, line: str, cell: str) -> None:
        """`%%exercise NAME`: grade this cell in a new interpreter."""
        try:
            exercise = find_exercise(line.partition("#")[0].strip())
        except CourseError as error:
            raise UsageError(str(error)) from None
        source = "\n" + cell  # so that line numbers count the magic's line, as the editor's do
        lab.latest_answers[exercise.name] = source
        try:
            verdict = grade(exercise, source, notebook_names=self.shell.user_ns)
        except KeyboardInterrupt:
            raise GradingStopped from None
        notes = [
            record_pass(exercise.name) if verdict.status == "passed" else None,
            self._define(source) if verdict.can_join_notebook else None,
        ]
        display(show_verdict(verdict, [note for note in notes if note]))

    def _define(self, source: str) -> str | None:
        filename = self.shell.compile.cache(source)  # lets tracebacks quote the cell
        try:
            with capture_output():  # the verdict already shows its prints
                exec(compile(source, filename, "exec"), self.shell.user_ns)
        except (Exception, SystemExit) as error:
            return f"The cell's definitions are not in the notebook: here it raised {error!r}."
        return None

    @cell_magic
    def scratch(self, line: str, cell: str) -> None:
        """`%%scratch FILE`: save this cell in the scratch folder, for `lab.run`."""
        try:
            file = lab.path(line.strip())
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(cell, "utf-8")
        except (CourseError, OSError) as error:
            raise UsageError(f"Use `%%scratch name.py`. {error}") from None

    @cell_magic
    def watch(self, line: str, cell: str) -> Any:
        """`%%watch [NAME]`: run this cell, and explain its compiles. NAME keeps the report."""
        name = line.partition("#")[0].strip()
        if name and not name.isidentifier():
            raise UsageError("Use `%%watch`, or `%%watch NAME` to keep the report in a variable.")
        # IPython drops blank first lines. Line numbers must count those, and the magic's own.
        skipped = 1 + cell[: len(cell) - len(cell.lstrip())].count("\n")
        source = "\n" * skipped + self.shell.transform_cell(cell)
        filename = self.shell.compile.cache(source)
        tree = ast.parse(source, filename)
        last = tree.body[-1] if tree.body else None
        shown = ast.Expression(last.value) if isinstance(last, ast.Expr) else None
        del tree.body[len(tree.body) - bool(shown) :]
        try:
            with watch() as report:
                exec(compile(tree, filename, "exec"), self.shell.user_ns)
                return shown and eval(compile(shown, filename, "eval"), self.shell.user_ns)
        finally:
            if name:
                self.shell.user_ns[name] = report
            display(report)
