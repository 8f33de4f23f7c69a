"""What an expert would write in kg's place. Each does a whole sweep, scores it, and returns its first run's losses."""

import copy
import tempfile
import time

import torch
from torch.nn import functional as F

from kernel.engine.channel import inject
from kernel.engine.reference import Reference, pad
from kernel.evidence.store import EvidenceStore
from kernel.mechanisms.mechanism import Context

ROWS_SCORED = {"cuda": 512, "cpu": 32}


class Runs:
    """Yields each run's data. Only the first run's preparation counts as the rival's time, since it could be shared."""

    def __init__(self, order, model):
        self.order, self.model, self.spared = order, model, 0.0

    def __iter__(self):
        store = EvidenceStore(self.order.graph, features=self.order.spec.features)
        for number, run in enumerate(run for pack in self.order.packs for run in pack.runs):
            began = time.perf_counter()
            plain = Reference(self.order, run, self.model, self.order.device, store)
            self.spared += (time.perf_counter() - began) * bool(number)
            yield plain


def rows_of(plain, pairs):
    """Return tokens and labels for each question with one of its options."""
    prompts, answers = [plain.prompts[id(q)] for q, _ in pairs], [plain.names[node] for _, node in pairs]
    tokens = pad([p + a[:-1] for p, a in zip(prompts, answers, strict=True)], 0)
    labels = pad([[-100] * (len(p) - 1) + a for p, a in zip(prompts, answers, strict=True)], -100)
    return tokens.to(plain.device), labels.to(plain.device)


def both_splits(plain):
    held_out = [(q, node) for q in plain.order.held_out for node in q.option_nodes]
    return [(q, q.option_nodes[q.answer]) for q in plain.taught], held_out


def part_of(body, layers, norm):
    part = copy.copy(body)
    part._modules = body._modules | {"layers": layers, "norm": norm}
    return part


def label_losses(head, hidden, labels, count):
    """Return each row's summed loss, with logits only at the `count` places that may have a label."""
    places = (labels.flatten() < 0).to(torch.uint8).argsort(stable=True)[:count]
    each = F.cross_entropy(head(hidden.flatten(0, 1)[places]).float(), labels.flatten()[places], reduction="none")
    return each.new_zeros(labels.numel()).index_copy(0, places, each).view_as(labels).sum(1)


def trimmed(labels, *others):
    width = int((labels >= 0).any(0).nonzero().max()) + 1
    return [each[:, :width] for each in (labels, *others)]


def tuned(runs, compiles):
    """A pooled arm, one run at a time: lower layers cached, logits at labels only, and compiled if `compiles`."""
    first = None
    for plain in runs:
        arm, body, splits = plain.arm, plain.model.base_model, both_splits(plain)
        if first is None:
            lower = part_of(body, body.layers[: plain.first], torch.nn.Identity())
            upper, channel = part_of(body, body.layers[plain.first :], body.norm), plain.channel
            tokens, labels = zip(*(rows_of(plain, each) for each in splits), strict=True)
            with torch.no_grad():
                at_once = ROWS_SCORED[plain.device.type]
                cached = [torch.cat([lower(t, use_cache=False)[0] for t in each.split(at_once)]) for each in tokens]

            def losses(vectors, own, hidden, count, arm=arm, upper=upper, channel=channel, head=plain.model.lm_head):
                signal = vectors[:, None] * (1 if arm.positions == "all" else (own >= 0)[..., None])
                hidden = inject(hidden, signal, channel.gates[0], channel.projections[0], None)
                return label_losses(head, upper(inputs_embeds=hidden, use_cache=False)[0], own, count)

            def step(context, own, hidden, count, channel=channel, losses=losses):
                return losses(channel.mechanism(context)["vector"], own, hidden, count).sum() / (own >= 0).sum()

            step = torch.compile(step, mode="reduce-overhead", dynamic=False) if compiles else step
        channel.load_state_dict(plain.channel.state_dict())
        contexts = [plain.context(each, cached[0][: len(each), :0]) for each in (plain.taught, runs.order.held_out)]
        contexts = [each._replace(question=each.question.new_zeros(len(each.nodes), 0, 1)) for each in contexts]
        place = {id(question): index for index, question in enumerate(plain.taught)}
        batches = [[place[id(q)] for q in each] for each in plain.batches(arm.train.steps, arm.train.batch_size)]
        batches = torch.tensor(batches, device=plain.device)
        count = -(-int((labels[0] >= 0).sum(1)[batches].sum(1).max()) // 16) * 16
        weights = dict(channel.named_parameters())
        groups = [{"params": [w], "lr": arm.train.learning_rate * channel.rate(name)} for name, w in weights.items()]
        optimiser, curve = torch.optim.AdamW(groups, weight_decay=arm.train.weight_decay, fused=True), []
        for items in batches:
            rows = labels[0][items], cached[0][items]
            loss = step(Context(*(part[items] for part in contexts[0])), *(rows if compiles else trimmed(*rows)), count)
            optimiser.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(weights.values(), arm.train.clip)
            optimiser.step()
            curve.append(loss.detach().clone())
        with torch.no_grad():
            options = len(splits[1]) // len(runs.order.held_out)
            vectors = channel.mechanism(contexts[1])["vector"].repeat_interleave(options, 0)
            parts = zip(*(each.split(at_once) for each in (vectors, labels[1], cached[1])), strict=True)
            scores = [-losses(v, *trimmed(own, hidden), int((own >= 0).sum())) for v, own, hidden in parts]
        torch.cat(scores).cpu()
        first = first or torch.stack(curve).tolist()
    return first


def peft_trainer(runs, compiles):
    """LoRA through peft and transformers' `Trainer`, on the same batches, and each option scored in large batches."""
    from transformers import Trainer, TrainingArguments

    first = None
    for plain in runs:
        train, (_, held_out) = plain.arm.train, both_splits(plain)
        for weight in plain.weights.values():
            weight.requires_grad_()

        def collate(questions, plain=plain):
            tokens, labels = (each.cpu() for each in rows_of(plain, [(q, q.option_nodes[q.answer]) for q in questions]))
            # transformers shifts the labels itself, so they stand one place later than ours.
            return {"input_ids": F.pad(tokens, (0, 1)), "labels": F.pad(labels, (1, 0), value=-100)}

        half = plain.dtype == torch.bfloat16
        with tempfile.TemporaryDirectory() as folder:
            arguments = TrainingArguments(
                folder,
                per_device_train_batch_size=train.batch_size,
                max_steps=train.steps,
                learning_rate=train.learning_rate,
                lr_scheduler_type="constant",
                weight_decay=train.weight_decay,
                bf16=half,
                use_cpu=plain.device.type == "cpu",
                logging_steps=1 if first is None else train.steps,
                save_strategy="no",
                train_sampling_strategy="sequential",
                remove_unused_columns=False,
                disable_tqdm=True,
            )
            questions = [question for batch in plain.batches(train.steps, train.batch_size) for question in batch]
            trainer = Trainer(plain.model, arguments, collate, questions)
            trainer.train()
        scores, at_once = [], ROWS_SCORED[plain.device.type]
        with torch.no_grad(), torch.autocast(plain.device.type, torch.bfloat16, enabled=half):
            for tokens, labels in zip(*(each.split(at_once) for each in rows_of(plain, held_out)), strict=True):
                labels, tokens = trimmed(labels, tokens)
                hidden = plain.model.base_model(tokens, use_cache=False)[0]
                scores.append(-label_losses(plain.model.lm_head, hidden, labels, int((labels >= 0).sum())))
        torch.cat(scores).cpu()
        first = first or [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]
    return first
