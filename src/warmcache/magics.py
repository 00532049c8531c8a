"""The notebook's front: `%%exercise` and `%%scratch`."""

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
