pytest_plugins = ["harness.instack.plugin.hooks"]

# The cases that pin a fault most narrowly, and soonest, come first.
LATE = ["test_property", "test_repeated", "test_lattice", "test_batch", "test_chain", "test_ladder", "test_no_growth"]


def pytest_collection_modifyitems(items):
    names = {item: getattr(item, "originalname", None) for item in items}
    items.sort(key=lambda item: (LATE.index(names[item]) if names[item] in LATE else -1, names[item] != "test_stage"))
    # A trigger may leave its process damaged in ways that would be blamed on a check.
    items.sort(key=lambda item: item.get_closest_marker("probe") is not None)
