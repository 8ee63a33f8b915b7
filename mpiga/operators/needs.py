"""What an operator works on, declared as the type of its `genome` parameter.

It is applied to each segment of a genome that has one of the listed qualities, and a run file in
which no segment has any is refused. With no such declaration, it works on the plain genes.
"""

from typing import Annotated, Any

from mpiga.genomes.genome import Genome
from mpiga.genomes.lists import ItemList
from mpiga.genomes.permutations import Permutation
from mpiga.genomes.trees import Tree

WithNumbers = Annotated[Genome, ("integer", "real")]
WithBits = Annotated[Genome, ("bit",)]
Movable = Annotated[Any, ("permutation", "alike")]  # any gene may take any other's place
Ordering = Annotated[Permutation, ("permutation",)]
Items = Annotated[ItemList, ("list",)]
Formula = Annotated[Tree, ("tree",)]

IN_WORDS = {
    "plain": "bit, integer, real or choice genes",
    "alike": "genes of one kind and range",
    "permutation": "a permutation",
    "list": "a variable length",
    "tree": "a tree",
}
