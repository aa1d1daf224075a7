# /// issue
# title = "A compiled indexed += updates a repeated row twice"
# symptom = """table[rows] += table[rows] quadruples a row that is named twice, where eager mode doubles it. \
#   Nothing raises."""
# cause = "Not known."
# workaround = "Remove repeated indices first."
# needs = ["torch"]
# ops = ["index_put_"]
# mode = "compile"
# finding = ['writes.* under torch.compile', 'write=repeated rows', '^(?!.*plain copy).* gives']
# affected = [{ measured = ["torch>=2.2.2,<=2.6.0"] }]
# good = [{ measured = ["torch>=2.1.0,<=2.1.2"] }, { measured = ["torch>=2.7.1"] }]
# links = ["https://github.com/pytorch/pytorch/issues/138908"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

torch.manual_seed(0)


def accumulate(table, index):
    rows = index + 4
    table[rows] += table[rows]
    return table


table, index = torch.randn(3, 32), torch.tensor([[-3, -3]])
if not torch.allclose(torch.compile(accumulate)(table.clone(), index), accumulate(table.clone(), index)):
    sys.exit("a row that is named twice was updated twice")
