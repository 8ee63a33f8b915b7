"""What an operator needs of a genome, declared as the type of its `genome` parameter."""

from typing import Annotated

from mpiga.genomes.genome import Genome

# At least one gene must be of a kind listed here, or the run file is refused.
WithNumbers = Annotated[Genome, ("integer", "real")]
WithBits = Annotated[Genome, ("bit",)]
