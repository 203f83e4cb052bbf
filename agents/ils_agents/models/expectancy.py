"""Models that are a utility rule, a learning rule and a sensitivity rule, and nothing more."""

from dataclasses import replace

from ils_agents.rules import (
    ConstantSensitivity,
    DecayLearning,
    DeltaLearning,
    GrowingSensitivity,
    InverseTemperature,
    NetUtility,
    ProspectUtility,
    SeparateProspectUtility,
    ValenceUtility,
)


class EV(ValenceUtility, DeltaLearning, GrowingSensitivity):
    """Expectancy valence."""

    source = "Busemeyer and Stout (2002)"


class EVPU(ProspectUtility, DeltaLearning, GrowingSensitivity):
    """Expectancy valence with prospect utility."""

    name = "ev-pu"
    source = "Ahn, Busemeyer, Wagenmakers and Stout (2008)"


class PVL(ProspectUtility, DecayLearning, ConstantSensitivity):
    """Prospect valence learning."""

    source = "Ahn, Busemeyer, Wagenmakers and Stout (2008)"
    few_minima = True  # on real people, a longer search for the best fit finds almost nothing more


class PVL2(SeparateProspectUtility, DecayLearning, ConstantSensitivity):
    """Prospect valence learning, with a trial's win and loss felt apart."""

    source = "Dai, Kerestes, Upton, Busemeyer and Stout (2015)"


class PVLDelta(ProspectUtility, DeltaLearning, ConstantSensitivity):
    """Prospect valence learning with the delta rule."""

    name = "pvl-delta"
    source = "Ahn, Busemeyer, Wagenmakers and Stout (2008)"
    shape = replace(ProspectUtility.shape, high=2)
    loss_aversion = replace(ProspectUtility.loss_aversion, high=10)


class QLearning(NetUtility, DeltaLearning, InverseTemperature):
    """The delta rule on net outcomes."""

    name = "q-learning"
    source = "Sutton and Barto (1998)"
    few_minima = True
