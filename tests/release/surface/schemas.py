"""A JSON Schema as entries: one for each key, at any depth."""

import math


class Schemas:
    """Reads the schemas of one document, which holds all that they refer to."""

    def __init__(self, document, brief=False):
        self._document = document
        self._brief = brief

    def taken(self, name, schema, required=False):
        """What a caller may send."""
        forms = self._forms(schema)
        facts = _values(forms) | _bounds(forms)
        if types := _types(forms):
            facts["accepts"] = sorted({*types, *(["integer"] if "number" in types else [])})
        yield name, facts | ({"required": True} if required else {"default": schema.get("default")})
        for form in forms:
            for key, part in self._parts(form):
                yield from self.taken(f"{name} > {key}", part, key in form.get("required", ()))

    def given(self, name, schema):
        """What a caller gets. If `brief`, a run is only named, since it has entries of its own."""
        forms = self._forms(schema)
        if self._brief and any(form.get("title") == "Run" for form in forms):
            yield name, {"type": ["run"]}
            return
        yield name, {"type": _types(forms) or ["any"]} | _values(forms)
        for form in forms:
            holder = name
            if tag := form.get("properties", {}).get("type", {}).get("const"):
                holder = f"{name} > {tag}"
                yield holder, {}
            for key, part in self._parts(form):
                yield from self.given(f"{holder} > {key}", part)

    def _forms(self, schema):
        """The alternatives that a schema allows, with references followed."""
        if "$ref" in schema:
            target = self._document
            for step in schema["$ref"].split("/")[1:]:
                target = target[step]
            return self._forms(target)
        choices = schema.get("anyOf") or schema.get("oneOf")
        return [form for one in choices for form in self._forms(one)] if choices else [schema]

    def _parts(self, form):
        yield from form.get("properties", {}).items()
        if form.get("items"):
            yield "[]", form["items"]


def _types(forms):
    return sorted({form["type"] for form in forms}) if all("type" in f for f in forms) else None


def _values(forms):
    listed = [value for form in forms for value in form.get("enum", ())]
    listed += [form["const"] for form in forms if "const" in form]
    return {"values": sorted(listed)} if listed else {}


def _bounds(forms):
    """Inclusive, so that `< 10` and `<= 9` on an integer are the same fact."""
    bounds = {}
    for form in forms:
        for fact, end, inward in (("least", "min", 1), ("most", "max", -1)):
            for keyword in (f"{end}imum", f"{end}Length", f"{end}Items"):
                if keyword in form:
                    bounds[fact] = form[keyword]
            if (edge := form.get(f"exclusive{end.title()}imum")) is not None:
                is_whole = form["type"] == "integer"
                bounds[fact] = (
                    edge + inward if is_whole else math.nextafter(edge, inward * math.inf)
                )
    return bounds
