"""What slicers add to a 3MF: volumes that cut or only steer the print, and plates.

Bambu Studio and Orca give each volume an object, and list those as parts. PrusaSlicer lists ranges of one object's
triangles. Cura marks an object with one of its own settings.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Literal

from sketchshape.geometry.formats.limits import MAX_PLATES, check_counts, check_limit
from sketchshape.geometry.formats.threemf_package import BUILD, Object, Package

_SETTINGS = ("metadata/model_settings.config", "metadata/slic3r_pe_model.config")
_PRINTED, _NEGATIVE = ("", "normal_part", "ModelPart"), ("negative_part", "NegativeVolume")
_CURA_HELPERS = ("infill_mesh", "cutting_mesh", "support_mesh", "anti_overhang_mesh")
_HELPER_KINDS = ("other", "support", "solidsupport")
OFF_THE_PLATES = "off the plates"

Role = Literal["printed", "negative", "helper"]
Element = tuple[str, dict[str, str]]  # a tag, and its attributes together with the metadata within it


@dataclass
class Plate:
    name: str
    items: list[int] = field(default_factory=list)  # places among the build's items


class SlicerProject:
    """The slicer's settings in a package. Any other 3MF is a project with no helpers and no plates."""

    def __init__(self, package: Package) -> None:
        self._package = package
        self.parts: dict[tuple[str, str], Role] = {}  # by the ids of an object and of its component
        self.ranges: dict[str, list[tuple[slice, Role]]] = defaultdict(list)  # of faces, by the id of their object
        self.carved: set[str] = set()  # the ids of the objects that have negative parts
        self._plates: dict[int, Plate] = {}
        self._plate_of: dict[tuple[str, int], int] = {}  # by an object's id and which instance of it
        owner, number = "", 0
        for tag, values in self._elements():
            if tag == "object":
                owner = values.get("id", "")
            elif tag in ("part", "volume"):
                if (role := _role(values)) == "negative":
                    self.carved.add(owner)
                if "firstid" in values:
                    self.ranges[owner].append((slice(int(values["firstid"]), int(values["lastid"]) + 1), role))
                elif role != "printed":
                    self.parts[owner, values["id"]] = role
            elif tag == "plate":
                number = int(values.get("plater_id", len(self._plates) + 1))
                check_limit(number, MAX_PLATES, "plates")
                self._plates[number] = Plate(values.get("plater_name", ""))
            elif tag == "model_instance":
                self._plate_of[values["object_id"], int(values.get("instance_id", 0))] = number

    def plates(self) -> dict[int, Plate]:
        """Those that hold something, by number, if there are several. Whatever lies on none of them is one more."""
        if len(set(self._plate_of.values())) < 2:
            return {}
        spare, seen, plates = max(self._plates) + 1, Counter[str](), dict[int, Plate]()
        for place, ((_, name), _) in enumerate(self._package.find((self._package.root, BUILD)).components):
            number = self._plate_of.get((name, seen[name]), spare)
            seen[name] += 1
            title = self._plates[number].name if number in self._plates else OFF_THE_PLATES
            plates.setdefault(number, Plate(title)).items.append(place)
        return dict(sorted(plates.items())) if len(plates) > 1 else {}

    def _elements(self) -> list[Element]:
        elements: list[Element] = [("", {})]

        def start(tag: str, attributes: dict[str, str]) -> None:
            if tag == "metadata":
                elements[-1][1].setdefault(attributes.get("key", ""), attributes.get("value", ""))
            else:
                elements.append((tag, attributes))
                check_counts(instances=len(elements) - 2)

        for part in _SETTINGS:
            if part in self._package.members:
                self._package.parse(part, start)
        return elements


def _role(values: dict[str, str]) -> Role:
    kind = values.get("subtype", values.get("volume_type", ""))
    return (
        "negative"
        if kind in _NEGATIVE
        else "printed"
        if kind in _PRINTED and values.get("modifier") != "1"
        else "helper"
    )


def is_helper(part: Object) -> bool:
    switched_on = (name for name, value in part.metadata.items() if value.strip().lower() in ("true", "1"))
    return part.kind in _HELPER_KINDS or any(name.removeprefix("cura:") in _CURA_HELPERS for name in switched_on)
