"""What the kernel knows about a lesson that was opened alone, outside a working copy."""

from dataclasses import dataclass

from warmcache.course.content import Lesson


@dataclass
class LoneLesson:
    lesson: Lesson | None = None  # None unless `warmcache.alone.set_up` has run
    other_lessons: str = ""  # the start of the other lessons' addresses

    def address_of(self, lesson: Lesson) -> str:
        return self.other_lessons + lesson.notebook.name


lone_lesson = LoneLesson()
