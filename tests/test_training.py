import pytest
import torch
from support import hopper

from byeglasses import Remover
from byeglasses.config import override
from byeglasses.errors import DivergedError, UserError
from byeglasses.networks.generators import GENERATORS, load_generator
from byeglasses.pipeline.job import Job
from byeglasses.pipeline.workspace import Workspace
from byeglasses.settings import VARIANTS, Variant
from byeglasses.synthesis import glasses
from byeglasses.tables import read_table, write_table
from byeglasses.training import losses
from byeglasses.training.run import RunFolder, train

SIX = {"gan_global", "gan_local", "l1_global", "l1_local", "segmentation", "identity"}
OURS = {"variant": "compact", "width": 8, "optimizer": "muon", "decay_steps": 9}
OURS |= {"lambdas.features": 1, "lambdas.gan_real": 1}


def trainer(folder, changes=None):
    settings = override(Workspace(folder).settings(), {"train": changes or {}}, "test")
    return Job(Workspace(folder), settings, "run", torch.device("cpu")).trainer


def fit(folder, name, until, changes=None, report=lambda step: None):
    list(train(trainer(folder, changes), run := RunFolder(folder / name), until, report))
    return run.weights(until)


@pytest.mark.parametrize(
    ("variant", "terms"),
    [
        *((variant, SIX) for variant in ("A", "B", "C", "compact")),
        ("no-ie", SIX - {"identity"}),
        ("no-sd", SIX - {"segmentation"}),
        ("pix2pix", {"gan_global", "l1_global"}),
    ],
)
def test_each_variants_loss_is_equation_8_over_its_terms(scratch, variant, terms):
    found = trainer(scratch, {"variant": variant}).train_step()
    assert found.keys() == terms | {f"critic_{term}" for term in terms if "gan" in term} | {"total"}
    weights = {"l1_global": 100, "l1_local": 200, "segmentation": 3, "identity": 5}
    assert found["total"].item() == pytest.approx(sum(weights.get(t, 1) * found[t].item() for t in terms))


class Mine(torch.nn.Conv2d):
    def forward(self, x):
        return x + super().forward(x), None


def test_a_users_own_term_and_generator_train_and_remove(scratch, monkeypatch):
    monkeypatch.setitem(GENERATORS, "mine", lambda model: Mine(3, 3, 1))
    monkeypatch.setitem(VARIANTS, "mine", Variant("mine", masks=()))
    monkeypatch.setitem(losses.PLAIN_TERMS, "l1_local", lambda outcome: outcome.fake.mean() * 0 + 7)
    changes = {"variant": "mine"}
    found = trainer(scratch, changes).train_step()
    assert found["l1_local"] == 7 and "segmentation" not in found
    assert (Remover(fit(scratch, "run", 2, changes), "dlib")(hopper()).pixels != hopper()).any()


def test_the_identity_gradient_is_not_negligible(scratch):
    one = trainer(scratch, {"identity_share": 1.0, "size": 128, "mixed_precision": False})
    outcome = one.generate()
    sizes = {
        name: torch.autograd.grad(one.weights[name] * term, outcome.fake, retain_graph=True)[0].norm()
        for name, term in one.terms(outcome).items()
        if name != "segmentation"
    }
    assert sizes["identity"] > 0.05 * max(sizes.values())


def test_local_terms_see_only_the_glasses(scratch):
    one = trainer(scratch)
    outcome = one.generate()
    for term in (losses.l1_local, one.critics["gan_local"].generator_loss):
        (gradient,) = torch.autograd.grad(term(outcome), outcome.fake)
        assert (gradient * outcome.glasses).any() and not (gradient * (1 - outcome.glasses)).any()


@pytest.mark.parametrize("changes", [{}, {"variant": "pix2pix"}, OURS])
def test_a_killed_or_lengthened_run_ends_as_an_unbroken_one(scratch, changes):
    def kill(step):
        if step == 6:
            raise KeyboardInterrupt

    whole, steps = fit(scratch, "whole", 9, changes).read_bytes(), []
    with pytest.raises(KeyboardInterrupt):
        fit(scratch, "broken", 9, changes, kill)
    assert fit(scratch, "broken", 7, changes, steps.append).read_bytes() != whole
    assert fit(scratch, "broken", 9, changes, steps.append).read_bytes() == whole
    assert steps == [5, 6, 7, 8, 9]


def test_real_glasses_teach_the_masks_only_where_the_pool_has_cutouts(scratch):
    changes = {"variant": "compact", "lambdas.segmentation_real": 1}
    with pytest.raises(UserError, match="needs real cut-outs"):
        trainer(scratch, changes).train_step()
    faces, pool = (read_table(scratch / "data" / name).to_pylist() for name in ("faces", "pool"))
    donor, stranger = (next(f["name"] for f in faces if f["split"] == split) for split in ("train", "val"))
    write_table(
        scratch / "data/pool",
        glasses.COLUMNS,
        [pool[0] | {"name": donor}, pool[1] | {"name": stranger}, *pool[2:]],
    )
    one = trainer(scratch, changes | {"size": 128})
    assert [number for number, _ in one.feed._render.real.donors] == [0]
    one.terms(one.generate())["segmentation_real"].backward()
    assert one.generator.finder.head.weight.grad.any() and one.generator.painter.head.weight.grad is None


def test_a_run_starts_from_another_variants_weights(scratch):
    weights = fit(scratch, "first", 2)
    started, given = (
        trainer(scratch, {"variant": "B", "seed": 1, "init": str(weights)}),
        load_generator(weights)[0],
    )
    assert torch.equal(started.generator.encoder[0][0].weight, given.encoder[0][0].weight)


def test_divergence_stops_the_run_before_anything_is_saved(scratch):
    with pytest.raises(DivergedError, match="not finite"):
        fit(scratch, "run", 4, {"learning_rate": 1e30})
    assert not list(scratch.glob("run/*"))


def test_a_truncated_checkpoint_is_named(scratch):
    checkpoint = fit(scratch, "run", 4).with_suffix(".checkpoint")
    checkpoint.write_bytes(checkpoint.read_bytes()[:999])
    with pytest.raises(UserError, match=r"00000004\.checkpoint is damaged"):
        fit(scratch, "run", 8)
