import itertools

import pytest
import torch

from debiaskit_adv_squad._config import Config
from debiaskit_adv_squad._data.batches import Batches
from debiaskit_adv_squad._data.corpus import Corpus
from debiaskit_adv_squad._data.questions import Question
from debiaskit_adv_squad._models.bidaf import BiDAF, _Attention, best_spans
from debiaskit_adv_squad._models.overlap import SentenceOverlap, shares

QUESTIONS = [
    Question("a", "Who founded Rome?", "The founder was Romulus. Rome grew in 753 BC."),
    Question("b", "", "Zürich"),
    Question("c", "Where does the long river end up?", "It ends in the sea."),
]
CPU = torch.device("cpu")


def inputs_of(config, indices=(0, 1, 2), device=CPU):
    return Batches(Corpus(QUESTIONS), ["the", "rome", "in"], config, device)[torch.tensor(indices)]


@pytest.mark.parametrize(("word_width", "expected"), [(300, 1_439_405), (50, 1_414_405)])
def test_it_has_as_many_parameters_as_the_authors_model(word_width, expected):
    config = Config(width=100, glove=f"6B.{word_width}d", word_features=False)
    model = BiDAF(7, word_width, config, rewritten=False)
    assert sum(p.numel() for p in model.parameters() if p.requires_grad) == expected


def test_attention_follows_its_formula():
    torch.manual_seed(0)
    layer, c, q = _Attention(3, 0.0), torch.randn(4, 3), torch.randn(2, 3)
    u, v, w = (weights.detach().flatten() for weights in (layer.u, layer.v, layer.w))
    s = torch.tensor([[u @ ci + v @ qj + w @ (ci * qj) for qj in q] for ci in c])
    a, z = s.softmax(1) @ q, (s.softmax(1) @ s.softmax(0).T) @ c
    found = layer(c[None], q[None], torch.ones(1, 4).bool(), torch.ones(1, 2).bool())
    torch.testing.assert_close(found[0], torch.cat([c, a, c * a, c * z], 1))


@pytest.mark.parametrize("char_cnn", [False, True])
def test_the_rewritten_lstm_gives_the_packed_ones_outputs_and_gradients(char_cnn):
    config, found = Config(width=6, char_cnn=char_cnn), []
    inputs = inputs_of(config)
    for rewritten in (False, True):
        torch.manual_seed(0)
        model = BiDAF(3, 5, config, rewritten)
        logits = model(inputs)
        logits.log_softmax(2)[:, :, 0].sum().backward()
        found.append([logits, {name: p.grad for name, p in model.named_parameters()}])
    torch.testing.assert_close(*found, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("rewritten", [False, True])
def test_a_question_gets_the_same_logits_whatever_shares_its_batch(rewritten):
    config = Config(width=6, char_cnn=True)
    model = BiDAF(3, 5, config, rewritten).eval()
    together = model(inputs_of(config))
    for index in range(3):
        alone = model(inputs_of(config, [index]))[0]
        torch.testing.assert_close(together[index, :, : alone.shape[1]], alone)
        assert together[index].softmax(1)[:, alone.shape[1] :].sum() == 0


def test_word_features_mark_shared_words_stems_capitals_and_digits():
    passage, question = inputs_of(Config(), [0])
    # The founder was Romulus . Rome grew in 753 BC .
    marked = [column.nonzero().flatten().tolist() for column in passage.features[0].T]
    assert marked == [[5], [1, 5], [0, 3, 5, 9], [8]]
    assert question.features[0, :, :2].tolist() == [[0, 0], [0, 1], [1, 1], [0, 0]]
    assert passage.words[0].tolist() == [1, 0, 0, 0, 0, 2, 0, 3, 0, 0, 0]


@pytest.mark.parametrize("seed", range(20))
def test_the_best_span_is_the_one_that_trying_all_finds(seed):
    torch.manual_seed(seed)
    tokens, limit = torch.randint(1, 12, (2,)).tolist()
    logits = 3 * torch.randn(1, 2, tokens)
    start, end = logits[0].softmax(1)
    allowed = [(i, j) for i, j in itertools.product(range(tokens), repeat=2) if 0 <= j - i < limit]
    first, last = max(allowed, key=lambda span: start[span[0]] * end[span[1]])
    spans, probability = best_spans(logits, limit)
    assert spans.tolist() == [[first, last]]
    torch.testing.assert_close(probability[0], start[first] * end[last])


def test_shares_worked_by_hand():
    corpus = Corpus([Question("a", "red foxes jumped far", "Red foxes sleep. A red cat jumper.")])
    found = shares(corpus, torch.ones(len(corpus.words)), *corpus.padded(torch.tensor([0])))
    assert (4 * found[0]).tolist() == [[2, 2, 1, 1.5], [1, 2, 0, 1.5]]


def test_the_overlap_model_learns_how_often_the_similar_sentence_holds_the_answer():
    corpus = Corpus(
        [Question(str(n), "cats purr", "Cats purr often. Dogs bark.") for n in range(4)]
    )
    spans = torch.tensor([[2, 2], [2, 2], [2, 5], [5, 5]])
    model = SentenceOverlap(corpus, torch.arange(4), spans)
    expected = torch.zeros(2, 2, 7)
    expected[0, 0, 2], expected[0, 1, 5], expected[1, :, 5] = 0.75, 0.25, 0.25
    found = model((torch.tensor([2, 3]), spans[2:], 7))
    torch.testing.assert_close(found, expected, atol=2e-3, rtol=0)
