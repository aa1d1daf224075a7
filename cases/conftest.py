pytest_plugins = ["harness.instack.plugin.hooks"]

# The cases that pin a fault most narrowly, and soonest, come first.
EARLY = ["test_stage", "test_operations"]
LATE = ["test_property", "test_repeated", "test_lattice", "test_batch", "test_chain", "test_ladder", "test_no_growth"]
LATE += ["test_explore"]


def pytest_collection_modifyitems(items):
    names = {item: getattr(item, "originalname", None) for item in items}
    order = [*EARLY, "any other", *LATE]
    items.sort(key=lambda item: order.index(names[item] if names[item] in order else "any other"))
    # A trigger may leave its process damaged in ways that would be blamed on a check.
    items.sort(key=lambda item: item.get_closest_marker("probe") is not None)
