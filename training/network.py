"""Defines the planner's network, which scores plans from how the question's words meet the nodes.

Each word is held against each node, which gives the node a score in every slot of every form, and
says how far the node accounts for that word. A plan's score is the sum of its nodes' scores and
of terms for how they stand to each other, less a price for each word that none accounts for.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from mplug_docowl.qa.planners.forms import FORMS, NUM_SLOTS, Slot
from mplug_docowl.qa.planners.learned import BEAM
from mplug_docowl.qa.planners.matching import NUM_FITS, NUM_MATCHES, NUM_WORD_TRAITS
from mplug_docowl.qa.planners.nodes import ROLES
from mplug_docowl.qa.planners.traits import NUM_TRAITS

NEVER = -1e4

_WIDTH, _WORD, _PAIR, _MEANING, _NODE = 384, 96, 32, 24, 128
_NUM_VIEWS, _NUM_RELATIONS = 4, 12
_NUM_POINTING_FORMS = 3  # These are select, phrase and verify.


class State(NamedTuple):
    heads: Tensor  # [batch, nodes, forms, slots]
    unexplained: Tensor  # [batch, nodes, words]
    prices: Tensor  # [batch, forms, words]
    biases: Tensor  # [batch, forms]
    relations: Tensor  # [batch, forms, slots - 1, relations]
    links: Tensor  # [batch, nodes, links]


class _Attention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm, self.parts = nn.LayerNorm(width), nn.Linear(width, 3 * width)
        self.out = nn.Sequential(nn.Linear(2 * width, width), nn.ReLU(), nn.Linear(width, width))

    def forward(self, x: Tensor, is_real: Tensor) -> Tensor:
        normed = self.norm(x)
        query, key, value = self.parts(normed).chunk(3, -1)
        odds = query @ key.transpose(1, 2) / 10 + (1 - is_real[:, None]) * NEVER
        return x + self.out(torch.cat([normed, odds.softmax(-1) @ value], -1))


class Planner(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        num_roles, num_forms = len(ROLES), len(FORMS)
        self.drop = nn.Dropout(0.15)
        self.word = nn.Linear(_WIDTH, _WORD)
        self.word_traits = nn.Linear(NUM_WORD_TRAITS + 3 * NUM_MATCHES + 1, _WORD)
        self.neighbours = nn.Conv1d(_WORD, _WORD, 3, padding=1)
        self.attention = _Attention(_WORD)
        self.question = nn.Linear(_WIDTH + 2 * _WORD + 1, _NODE)
        self.views = nn.Linear(_WORD, _NUM_VIEWS)
        self.pair = nn.Linear(num_roles * NUM_MATCHES + 1, _PAIR)
        self.pair_word = nn.Linear(_WORD, _PAIR)
        own = NUM_TRAITS + num_roles * NUM_FITS + _NUM_VIEWS + 1
        self.pair_node = nn.Linear(own, _PAIR)
        self.pair_out = nn.Linear(_PAIR, _PAIR)
        self.meaning = nn.Linear(_WIDTH, _MEANING)
        self.node = nn.Linear(_NUM_VIEWS * _PAIR + own + 4 * _MEANING, _NODE)
        self.asked = nn.Linear(_NODE, 2 * _NODE)
        self.context = nn.Linear(2 * _NODE, _NODE)
        self.hidden, self.refined = nn.Linear(_NODE, _NODE), nn.Linear(_NODE, _NODE)
        self.shared, self.heads = (
            nn.Linear(_NODE, 2 * len(Slot)),
            nn.Linear(_NODE, num_forms * NUM_SLOTS),
        )
        self.prices = nn.Linear(_WORD, num_forms + 1)
        self.whole = nn.Sequential(nn.Linear(2 * _NODE, _NODE), nn.ReLU())
        self.biases = nn.Linear(_NODE, num_forms)
        self.relations = nn.Linear(_NODE, num_forms * (NUM_SLOTS - 1) * _NUM_RELATIONS)
        for layer in (self.heads, self.relations):
            nn.init.zeros_(layer.weight)
        self.gains = nn.Parameter(torch.full((num_forms * NUM_SLOTS,), 0.3))
        slots = torch.tensor([form.slots for form in FORMS])
        self.register_buffer("slots", slots)
        self.register_buffer("shares", (2 * slots + (torch.arange(NUM_SLOTS) > 0)).flatten())
        self.register_buffer("is_unordered", torch.tensor([x.is_unordered for x in FORMS]))
        self.register_buffer("is_over_rows", slots[:, 1] == Slot.CONDITION)

    def encode(
        self,
        words: Tensor,
        word_traits: Tensor,
        matches: Tensor,
        fits: Tensor,
        vectors: Tensor,
        roles: Tensor,
        traits: Tensor,
        links: Tensor,
        slots: Tensor,
        anchors: Tensor,
        is_matched: Tensor,
    ) -> State:
        """Takes the fields of `Features`, padded with zeros. `is_matched` is [batch, 1]."""
        is_word, is_node = (words[:, 1:].abs().sum(-1) > 0).float(), slots.max(-1)[0]
        size, count = roles.shape[0], roles.shape[1]
        flat = (roles + torch.arange(size)[:, None, None] * matches.shape[1]).flatten()

        def in_roles(x: Tensor) -> Tensor:
            return x.flatten(0, 1).index_select(0, flat)

        is_context = (fits[..., -1:, None] > 0).float()
        known = [matches.max(1)[0], matches.min(1)[0], 4 * matches.sum(1) / (is_context.sum(1) + 1)]
        # Likeness of meaning counts only as far as it stands out among a word's matches.
        best, usual = known[0][:, None, :, 2:3], known[2][:, None, :, 2:3] / 4
        meant = ((matches[..., 2:3] - usual) / (best - usual + 0.05)).relu() * is_context
        matches = torch.cat([matches[..., :2], meant, matches[..., 3:]], -1)
        met = in_roles(matches.flatten(2)).view(size, count, len(ROLES), -1, NUM_MATCHES)
        spelt = torch.maximum(met[:, :, :-1, :, 0].max(2)[0], anchors)  # [batch, nodes, words]
        met = met.transpose(2, 3).flatten(3)  # [batch, nodes, words, roles * matches]
        flag = is_matched[:, None]
        x = self.word(self.drop(8 * words[:, 1:]))
        x = x + self.word_traits(
            torch.cat([word_traits, *known, flag.expand(-1, x.shape[1], -1)], -1)
        )
        x = x * is_word[..., None]
        x = x + self.neighbours(x.transpose(1, 2)).transpose(1, 2).relu()
        x = functional.layer_norm(self.attention(x, is_word), (_WORD,)) * is_word[..., None]
        pooled = [x.sum(1) / is_word.sum(1, keepdim=True), x.max(1)[0], is_matched]
        question = self.question(torch.cat([self.drop(8 * words[:, 0]), *pooled], -1)).relu()

        # A fit counts by how it compares with the best that the document has.
        lead = fits - fits.max(1, keepdim=True)[0] * torch.tensor([1.0, 0, 1, 1, 0, 1, 0])
        own = in_roles(lead * torch.tensor([4.0, 1, 4, 4, 1, 4, 1]) * is_context[..., 0]).view(
            size, count, -1
        )
        views = (self.views(x) + (1 - is_word[..., None]) * NEVER).softmax(1)
        covered = spelt @ views
        lag = 4 * (covered - covered.max(1, keepdim=True)[0])
        own = torch.cat([traits, own, lag, flag.expand(-1, count, -1)], -1)
        pairs = self.pair(2 * torch.cat([met, anchors[..., None]], -1))
        pairs = (pairs + self.pair_word(x)[:, None] + self.pair_node(own)[:, :, None]).relu()
        pairs = self.pair_out(pairs)
        unexplained = torch.sigmoid(2 - 4 * spelt - pairs[..., 0])
        unexplained = torch.cat([torch.ones_like(unexplained[:, :1]), unexplained[:, 1:]], 1)
        seen = (views.transpose(1, 2)[:, None] @ pairs.relu()).flatten(2)

        meanings = self.meaning(8 * vectors) * is_context[..., 0]
        meanings = in_roles(meanings).view(size, count, len(ROLES), -1)[:, :, :4].flatten(2)
        gain, shift = self.asked(question)[:, None].chunk(2, -1)
        node = self.node(torch.cat([2 * seen, own, meanings], -1))
        node = (node * (1 + gain.tanh()) + shift).relu()
        node = node + self.hidden(node).relu()
        best = (node * is_node[..., None]).max(1)[0]
        both = torch.cat([question, functional.layer_norm(best, (_NODE,))], -1)
        node = node + (self.refined(node) + self.context(both)[:, None]).relu()

        heads = self.heads(node) + self.shared(node).index_select(2, self.shares)
        kinds = self.slots.flatten()
        heads = heads * (kinds != Slot.EMPTY) + (1 - slots.index_select(2, kinds)) * NEVER
        # A form gains only a part of how good its nodes are, or more slots would always win.
        level = heads.logsumexp(1, keepdim=True).clamp(min=-20)
        heads = heads - level * (1 - self.gains)
        prices, whole = self.prices(x), self.whole(both)
        prices = functional.softplus(prices[..., 1:] + prices[..., :1]) * is_word[..., None]
        return State(
            heads.view(size, count, len(FORMS), NUM_SLOTS),
            unexplained,
            prices.transpose(1, 2),
            self.biases(whole),
            self.relations(whole).view(size, len(FORMS), NUM_SLOTS - 1, -1),
            links,
        )

    def score(self, state: State, forms: Tensor, nodes: Tensor) -> Tensor:
        """Scores every way to fill the slots of `forms` [batch, plans] from `nodes`.

        `nodes` is [batch, plans, slots, k], and the result is [batch, plans, k, k, k, k].
        """
        size, count, _, k = nodes.shape
        batch = torch.arange(size)[:, None]
        flat = (nodes + batch[..., None, None] * state.heads.shape[1]).flatten()
        chosen = (forms + batch * len(FORMS)).flatten()

        def of_nodes(x: Tensor) -> Tensor:
            return x.flatten(0, 1).index_select(0, flat).view(size, count, NUM_SLOTS, k, -1)

        def of_forms(x: Tensor) -> Tensor:
            return x.flatten(0, 1).index_select(0, chosen).view(size, count, -1)

        offsets = forms[..., None, None] * NUM_SLOTS + torch.arange(NUM_SLOTS)[:, None]
        places = flat * (len(FORMS) * NUM_SLOTS) + offsets.expand(-1, -1, -1, k).flatten()
        heads = state.heads.flatten().index_select(0, places).view(size, count, NUM_SLOTS, k)
        weights = of_forms(state.relations).view(size, count, NUM_SLOTS - 1, -1, 1)
        relations, is_allowed = self._relations(of_nodes(state.links), nodes, forms)
        terms = (relations.flatten(3, 4) @ weights).view(size, count, NUM_SLOTS - 1, k, k)
        terms = terms + (1 - is_allowed) * NEVER
        left = (
            heads[:, :, 0, :, None]
            + heads[:, :, 1, None]
            + terms[:, :, 0]
            + of_forms(state.biases)[..., None]
        )
        right = heads[:, :, 2, :, None] + heads[:, :, 3, None] + terms[:, :, 2]
        rest = of_nodes(state.unexplained)
        first = (rest[:, :, 0] * of_forms(state.prices)[:, :, None])[:, :, :, None] * rest[
            :, :, 1, None
        ]
        second = rest[:, :, 2, :, None] * rest[:, :, 3, None]
        price = (first.flatten(2, 3) @ second.flatten(2, 3).transpose(2, 3)).view(
            size, count, k, k, k, k
        )
        middle = left[..., None] + terms[:, :, 1, None]
        return middle[..., None] + right[:, :, None, None] - price

    def _relations(self, links: Tensor, nodes: Tensor, forms: Tensor) -> tuple[Tensor, Tensor]:
        """Compares the nodes of each slot with the next one's, and says which may go together."""
        a, b = links[:, :, :-1, :, None], links[:, :, 1:, None]
        first, second = nodes[:, :, :-1, :, None], nodes[:, :, 1:, None]
        is_known = (a != 0) & (b != 0)
        is_same = (a == b) & is_known
        orders = ((a[..., 7:] - b[..., 7:]).sign() * is_known[..., 7:]).float()
        is_pair = (first > 0) & (second > 0)
        position = (first - second).float().sign() * is_pair
        is_aligned = is_same[..., :1] & is_same[..., 1:3]
        parts = [
            is_same[..., :1],
            is_aligned,
            is_same[..., 3:8],
            (a[..., 3:4] == b[..., 3:4]) & is_pair[..., None],
        ]
        relations = torch.cat([*(x.float() for x in parts), orders, position[..., None]], -1)
        over_rows, unordered = (
            x[forms][..., None, None, None] for x in (self.is_over_rows, self.is_unordered)
        )
        is_first = (torch.arange(NUM_SLOTS - 1) == 0)[:, None, None]
        is_ordered = (first < second) | ~(unordered | (over_rows & is_first))
        holds = (over_rows & is_same[..., 0]) | (~over_rows & (first != second))
        return relations, (~is_pair | (holds & is_ordered)).float()

    def beams(self, state: State) -> tuple[Tensor, Tensor]:
        """Returns the scores of all plans over the best few nodes of each slot, and those nodes."""
        prices = (state.unexplained @ state.prices.transpose(1, 2))[..., None]
        nodes = (state.heads - prices).detach().permute(0, 2, 3, 1).topk(BEAM, -1)[1]
        forms = torch.arange(len(FORMS))[None].expand(nodes.shape[0], -1)
        return self.score(state, forms, nodes), nodes

    def proposals(self, state: State) -> tuple[Tensor, Tensor, Tensor]:
        """Adds to the beams the scores [batch, nodes, forms] of plans that point at one node."""
        forms = slice(1, 1 + _NUM_POINTING_FORMS)
        prices = state.unexplained @ state.prices[:, forms].transpose(1, 2)
        pointers = state.heads[:, :, forms, 0] - prices + state.biases[:, None, forms]
        return *self.beams(state), pointers

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return self.proposals(self.encode(*inputs, torch.zeros(1, 1)))
