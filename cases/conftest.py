pytest_plugins = ["harness.plugin.hooks"]

# The cases that pin a fault most narrowly come first.
ORDER = ["test_pipeline", "test_audio", "test_kernel_toolchain", "test_properties", "test_saved", "test_chain"]


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: ORDER.index(item.path.stem) if item.path.stem in ORDER else len(ORDER))
