"""What a player of the landslide task is shown and told."""

from typing import ClassVar

from ils_gym.landslide.rules import Rules
from ils_gym.task import Named
from ils_gym.values import Value
from ils_gym.words import figure, percent, share_of


class Wording(Rules):
    trial_name = "Round"
    damage_kinds = ("property_damage", "injury", "fatality")
    # The three graphs of the original tool: Figure 1 of the paper.
    graphs: ClassVar[dict[str, str]] = {
        "p_landslide": "landslide probability",
        "not_invested": "income not invested",
        "property": "property",
    }

    def readout(self, seen: dict[str, Value]) -> dict[str, Value]:
        income_lost = self.initial_income - seen["income"]
        wealth = seen["property"] + seen["not_invested"] - income_lost
        return super().readout(seen) | {"wealth": wealth}

    def instructions(self) -> list[str]:
        chance = "The chance of a landslide depends on the rain and on the ground."
        if self._protection:
            chance += (
                " Investing lowers it: the larger the share of all your income so far that you "
                "have invested, the lower the chance."
            )
        paragraphs = [
            f"You own property worth {figure(self.initial_property)} in the hills, where "
            f"landslides happen. In each of {self.horizon} rounds you receive an income, which "
            f"starts at {figure(self.initial_income)}. You decide how much of it to invest in "
            "protection, such as drains and retaining walls, and you keep the rest.",
            chance,
            f"A landslide can damage your property, which takes {percent(self.property_loss)} of "
            f"its value. It can also cause an injury, which lowers your income by "
            f"{percent(self.injury_loss)} from then on, or a death, which lowers it by "
            f"{percent(self.fatality_loss)}.",
        ]
        if self.feedback_delay == "never":
            paragraphs.append(
                "You will see whether a landslide happened, but not what damage it did."
            )
        elif self.feedback_delay:
            rounds = "round" if self.feedback_delay == 1 else "rounds"
            paragraphs.append(
                "You will see at once whether a landslide happened. Its damage is reported "
                f"{self.feedback_delay} {rounds} later."
            )
        if self.cues:
            paragraphs.append("Before each choice, you will be told what other people invested.")
        paragraphs.append(
            "Your total wealth starts as the value of your property. It grows by the income that "
            "you keep, and shrinks by your losses. Try to end with as much as you can."
        )
        return paragraphs

    def status(self, seen: Named) -> dict[str, str]:
        return {
            "Income per round": figure(seen["income"]),
            "Income not invested": figure(seen["not_invested"]),
            "Property": figure(seen["property"]),
            "Total wealth": figure(self.readout(dict(seen))["wealth"]),
        }

    def question(self, seen: Named) -> str:
        question = f"How much do you invest, from 0 to {figure(seen['income'])}?"
        if not self.cues:
            return question
        return f"Other people invested {percent(seen['norm'])} of their income. {question}"

    def feedback(self, seen: Named, info: Named) -> list[str]:
        played = seen["trial"]
        share = info["investment"] / info["income"] if info["income"] else 0
        lines = [
            f"{'A landslide struck' if seen['landslide'] else 'No landslide'} in round {played}.",
            f"You invested {percent(share)} of your income, and kept {figure(seen['win'])}.",
            f"The chance of a landslide in that round was {seen['p_landslide']:.0%}.",
        ]
        if self.feedback_delay:  # the info's damages are still hidden
            if seen["loss"]:
                lines.append(
                    f"The damage from round {played - self.feedback_delay} is now known: "
                    f"you lost {figure(seen['loss'])}."
                )
            return lines
        worth = figure(seen["property"])
        damages = {
            "property_damage": f"Your property was damaged, and is now worth {worth}.",
            "injury": "Someone was injured, which lowers your income.",
            "fatality": "Someone was killed, which lowers your income.",
        }
        if done := [damages[kind] for kind in self.damages_shown(seen, info)]:
            return [*lines, *done, f"You lost {figure(seen['loss'])}."]
        return [*lines, "It did no damage."] if seen["landslide"] else lines

    def damages_shown(self, seen: Named, info: Named) -> list[str]:
        return [] if self.feedback_delay else super().damages_shown(seen, info)

    def action_for(self, reply: str, seen: Named) -> float:
        share = share_of(seen["income"], reply)
        return share if self.continuous else int(self.bin_of(share))
