"""The ROF paper's protocols 1 and 2 (its tables 2 to 5)."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from byeglasses.evaluation.combined import Combined
from byeglasses.evaluation.covered import occluded
from byeglasses.evaluation.intervals import ratio
from byeglasses.evaluation.protocol import Figures, Judge, Scores
from byeglasses.evaluation.scorer import Edit, Photo, Scorer

_SYNTHETIC = {"upper": "upper", "lower": "lower", "drawn_mask": "mask"}
_PROTOCOLS = (("sunglasses", ""), ("masked", "_2"))  # the real occlusion, and the suffix of the other rows


@dataclass(frozen=True)
class Rof:
    gallery: Sequence[Photo]
    probes: dict[str, Sequence[Photo]]  # neutral, sunglasses and masked

    @classmethod
    def of(cls, entries: Iterable[tuple[Photo, str, bool]]) -> "Rof":
        listed = list(entries)
        splits = ("gallery", "neutral", "sunglasses", "masked")
        lists = {split: [photo for photo, found, _ in listed if found == split] for split in splits}
        return cls(lists.pop("gallery"), dict(lists))

    def protocols(self, scorer: Scorer) -> Iterator[tuple[list[Photo], dict[str, list[Photo]]]]:
        """The gallery and the sets of probes of each protocol, whose people are those with that occlusion."""
        drawn = {name: occluded(scorer, self.probes["neutral"], kind) for name, kind in _SYNTHETIC.items()}
        for real, suffix in _PROTOCOLS:
            people = {photo.person for photo in self.probes[real]} & {photo.person for photo in self.gallery}
            sets = {f"neutral{suffix}": self.probes["neutral"], real: self.probes[real]}
            sets |= {name + suffix: photos for name, photos in drawn.items()}
            chosen = {name: [p for p in photos if p.person in people] for name, photos in sets.items()}
            if len(people) > 1:
                gallery = [photo for photo in self.gallery if photo.person in people]
                yield gallery, {name: photos for name, photos in chosen.items() if photos}

    def removable(self, scorer: Scorer) -> list[Photo]:
        """What a remover is run on: every probe but those with a synthetic occlusion."""
        sets = [
            photos for _, sets in self.protocols(scorer) for name, photos in sets.items() if _is_real(name)
        ]
        return list({photo.name: photo for photos in sets for photo in photos}.values())


def score(scorer: Scorer, rof: Rof, remover: Edit | None, combined: Combined | None = None) -> Scores:
    scores = Scores()
    for references, sets in rof.protocols(scorer):
        gallery, resamples = scorer.measure(references), scorer.settings.resamples
        judges = [Judge("rof", r, references, resamples, scores, eer=True) for r in scorer.recognizers]
        unoccluded: dict[str, Figures] = {}
        for protocol, photos in sets.items():
            states = {"original": scorer.measure(photos)}
            if remover and _is_real(protocol):
                states["removed"] = scorer.measure(photos, remover)
            paths = combined.compare(photos, references) if combined and _is_real(protocol) else {}
            for judge in judges:
                name = judge.recognizer.name
                found = {
                    state: judge.score(protocol, state, probes, gallery) for state, probes in states.items()
                }
                for state, blocks in paths.items():
                    found[state] = judge.score_blocks(protocol, state, blocks[name], photos, references)
                if protocol.startswith("neutral"):
                    unoccluded[name] = found["original"]
                elif name in unoccluded:
                    _report_loss(judge, protocol, unoccluded[name], found)
    return scores


def _is_real(protocol: str) -> bool:
    return protocol.removesuffix("_2") not in _SYNTHETIC


def _report_loss(judge: Judge, protocol: str, unoccluded: Figures, found: dict[str, Figures]) -> None:
    """What the occlusion costs in top-1, and the share of that which each treatment wins back."""
    loss = unoccluded["top1"] - found["original"]["top1"]
    judge.report(protocol, "original", {"top1_loss": loss})
    for state in found.keys() - {"original"}:
        judge.report(
            protocol, state, {"gap_closed": ratio(found[state]["top1"] - found["original"]["top1"], loss)}
        )
