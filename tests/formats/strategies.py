from hypothesis import strategies as st

scalars = st.none() | st.booleans() | st.integers() | st.decimals(-(10**30), 10**30, places=20) | st.text(max_size=5)


def json_values(keys, leaves=scalars):
    return st.recursive(
        leaves, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=4), max_leaves=12
    )


def words(spaced):
    return st.sampled_from(spaced.split())


_keywords = words(
    "type properties items prefixItems required enum const default allOf anyOf oneOf any_of not if then $ref $defs $id "
    "$anchor $schema nullable minimum exclusiveMinimum pattern patternProperties additionalProperties minItems a b"
)
_leaves = scalars | words("object STRING any a b # #/$defs/a #/properties/a #/allOf/0 #a http://[ (?=a) [")
schema_like = st.dictionaries(_keywords, json_values(_keywords, _leaves), max_size=4)
