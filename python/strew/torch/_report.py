from collections import Counter
from dataclasses import dataclass, field

from strew._once import once


@dataclass
class Report:
    """Counts of calls. It prints as a table, and `later - earlier` counts those in between."""

    taken: Counter[str] = field(default_factory=Counter)
    """By operator, such as "index_add_". A fused layer counts under its class's name."""
    declined: Counter[tuple[str, str]] = field(default_factory=Counter)
    """By operator and reason. PyTorch's own kernels ran these."""
    fallbacks: Counter[str] = field(default_factory=Counter)
    """By operator. These had tensors on "vk", and ran on the CPU."""

    def __sub__(self, earlier: "Report") -> "Report":
        return Report(
            self.taken - earlier.taken,
            self.declined - earlier.declined,
            self.fallbacks - earlier.fallbacks,
        )

    def __str__(self) -> str:
        left = self.declined + Counter(
            {(operator, "fell back to the CPU"): n for operator, n in self.fallbacks.items()}
        )
        operators = sorted({*self.taken, *(operator for operator, _ in left)})
        if not operators:
            return "strew has seen no calls"
        width = max(map(len, [*operators, "operator"]))
        lines = [f"{'operator':<{width}}  {'taken':>9}  declined"]
        for operator in operators:
            reasons = ", ".join(
                f"{count} ({reason})"
                for (name, reason), count in left.most_common()
                if name == operator
            )
            lines.append(f"{operator:<{width}}  {self.taken[operator]:>9}  {reasons}".rstrip())
        return "\n".join(lines)


def _new_tallies() -> Counter[tuple[str, str | None]]:
    return Counter()


tallies = once(_new_tallies)
"""What Python has seen, by operator and reason for declining, which is None for a call taken."""
