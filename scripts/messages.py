"""Brings the translation catalogues in line with the source, and compiles them. It needs no system gettext."""

import io
from collections.abc import Sequence
from pathlib import Path

from babel.messages import Catalog, extract, mofile, pofile
from django.conf import settings
from django.utils.translation.template import templatize

ROOT = Path(__file__).parent.parent
CATALOGUES = sorted(ROOT.glob("approvals/locale/*/LC_MESSAGES/django.po"))
KEYWORDS = extract.DEFAULT_KEYWORDS | {
    "gettext_lazy": None,
    "gettext_noop": None,
    "ngettext_lazy": (1, 2),
    "pgettext_lazy": ((1, "c"), 2),
}


def used() -> Catalog:
    sources = [path.read_text() for path in sorted(ROOT.glob("approvals/**/*.py"))]
    for path in sorted(path for path in ROOT.glob("templates/**/*") if path.is_file()):
        # Django turns a template into Python-like text, in which indentation means nothing.
        sources.append("\n".join(line.strip() for line in templatize(path.read_text()).splitlines()))
    catalogue = Catalog()
    for text in sources:
        for _, message, _, context in extract.extract("python", io.BytesIO(text.encode()), KEYWORDS):
            catalogue.add(message, context=context)
    return catalogue


def read(path: Path) -> Catalog:
    with path.open("rb") as file:
        return pofile.read_po(file, locale=path.parent.parent.name)


def compiled(catalogue: Catalog) -> bytes:
    mofile.write_mo(output := io.BytesIO(), catalogue)
    return output.getvalue()


def main() -> None:
    settings.configure()
    for path in CATALOGUES:
        catalogue = read(path)
        catalogue.update(used(), no_fuzzy_matching=True, update_creation_date=False)
        with path.open("wb") as file:
            pofile.write_po(file, catalogue, width=0, no_location=True, ignore_obsolete=True)
        catalogue = read(path)
        path.with_suffix(".mo").write_bytes(compiled(catalogue))
        missing = [message for message in catalogue if message.id and not all(forms(message.string))]
        print(f"{path.relative_to(ROOT)}: {len(catalogue)} messages, {len(missing)} to translate")


def forms(text: str | Sequence[str] | None) -> tuple[str, ...]:
    return (text,) if isinstance(text, str) else tuple(text or [""])


if __name__ == "__main__":
    main()
