"""The teachers of concept courses.

A teacher has two parts. A `Picker` ranks the examples to show (`robust`, `submodular` or
`baselines`). Around it, `mastery` or `expected_error` decides when to test and when to stop.
`assembly` puts the two together.
"""
