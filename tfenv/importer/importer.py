from tfenv.importer.import_project import import_project as import_project  # FORWARD
from tfenv.importer.model import ImportedProject as Imported  # FORWARD

__all__ = ["Imported", "import_project"]  # FORWARD
