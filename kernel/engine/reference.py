"""The plain loop that the engine must agree with, in the tests and in `kg doctor --deep`, and the benchmarks' baseline.

One run at a time: the whole transformers model on a padded batch, hooks for the injection, torch's own
AdamW and clipping, and one pass per option. It shares the mechanisms, the evidence and the batch order
with the engine, and none of its caching, packing or layout.
"""

import copy
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from kernel import embedding, models
from kernel.engine import name_states
from kernel.engine.channel import Channel
from kernel.engine.lora import first_weights
from kernel.engine.taught import taught
from kernel.evidence import teaching
from kernel.evidence.prompts import Prompting
from kernel.evidence.store import EvidenceStore
from kernel.evidence.views import Shown, View
from kernel.mechanisms import mechanism_of
from kernel.mechanisms.mechanism import AnswerPrefix, Context, Setting
from kernel.orders import Run, WorkOrder
from kernel.questions import Question, split_cue
from kernel.specs.spec import Lora
from kernel.tokenizer import Tokenizer
from kernel.training.loop import schedule

Questions = Sequence[Question]
Tokens = list[list[int]]  # of each question's answer


def pad(rows: Sequence[Any], value: int = -1, width: int = 0) -> Tensor:
    padded = pad_sequence([torch.as_tensor(row) for row in rows], batch_first=True, padding_value=value)
    return F.pad(padded, (0, max(0, width - padded.shape[1])), value=value) if padded.dim() == 2 else padded


class Reference:
    def __init__(
        self, order: WorkOrder, run: Run, model: Any, device: torch.device | str = "cpu", store: Any = None
    ) -> None:
        """An arm whose retriever learns needs the `store` that holds it trained."""
        self.order, self.run, self.device = order, run, torch.device(device)
        self.arm = arm = order.spec.channel_of(run.arm)
        self.model = (copy.deepcopy(model) if arm.tuned_layers else model).to(device).requires_grad_(False)
        self.dtype = model.dtype
        self.tokenizer = Tokenizer(order.spec.backbone_of(run.arm))
        body, self.layers = models.layers_of(self.model)
        self.first = min([*arm.layers, *arm.tuned_layers], default=0)

        self.taught = taught(self.arm, order.train, order.graph)
        questions = [*self.taught, *order.held_out]
        store, prompting = (
            store or EvidenceStore(order.graph, features=order.spec.features),
            Prompting.of(arm, run.seed),
        )
        seen, self.soft_tokens = list[Shown](), prompting.soft_tokens
        if arm.layers:
            view = View.of(arm, run.seed)
            seen = [*teaching.see(store, view, self.taught), *store.see(view, order.held_out)]
        self.evidence = {id(q): one.evidence for q, one in zip(questions, seen, strict=False)}
        prompts = self.tokenizer.prompts(prompting.prompts(store, questions, order.train)[0])
        prompts = [self.tokenizer.answers([""])[0][-1:] * self.soft_tokens + prompt for prompt in prompts]
        self.prompts = {id(q): prompt for q, prompt in zip(questions, prompts, strict=True)}
        self.names = self.tokenizer.answers([node.name for node in order.graph.nodes])
        self.name_table = pad([*self.names, [-1]]).to(device)
        self.features = torch.zeros(len(self.names), 0, device=device)
        if (mechanism := mechanism_of(arm)) and mechanism.reads_features:
            texts = [f"{n.kind} {n.name}. {n.description}".strip() for n in order.graph.nodes]
            self.features = embedding.embed(order.spec.features, texts, self.device)

        writes = mechanism and mechanism.writes_states
        self.states = {top: self.name_states(top) for top in {e.top for e in self.evidence.values() if writes}}

        self.channel: Any = None
        self.weights, self.rates = dict[str, Tensor](), dict[str, float]()
        if arm.layers:
            head = self.model.get_output_embeddings().weight
            vectors = F.rms_norm(head - head.mean(0), head.shape[1:], eps=1e-8)
            sizes = len(order.graph.nodes), len(order.graph.relations), self.features.shape[1]
            setting = Setting(head.shape[1], *sizes, vectors, lambda: store.encoder.model.token_codes)
            self.channel = Channel(arm, setting, run.seed).to(device)
            self.weights = dict(self.channel.named_parameters())
            self.rates = {name: self.channel.rate(name) for name in self.weights}
        unfrozen: dict[int | str, Any] = {index: self.layers[index] for index in arm.unfreeze}
        if arm.whole_model:
            unfrozen |= {
                "embedding": self.model.get_input_embeddings(),
                "norm": getattr(body, "norm", None) or body.ln_f,
            }
            unfrozen |= {} if model.config.tie_word_embeddings else {"head": self.model.lm_head}
        if arm.lora:
            self._adapt(arm.lora)
        for key, module in unfrozen.items():
            for name, weight in module.float().requires_grad_().named_parameters():
                self.weights[f"model.{key}.{name}"] = weight
                self.rates[f"model.{key}.{name}"] = arm.train.unfrozen_rate

    def _adapt(self, lora: Lora) -> None:
        """peft's own layers, in the whole model, starting from the weights that the engine draws."""
        import peft

        chosen = [self.layers[index] for index in lora.layers]
        inside = {
            each for layer in chosen for each in layer.modules() if hasattr(each, "nf") or hasattr(each, "in_features")
        }
        names = [name for name, each in self.model.named_modules() if each in inside]
        names = [name for name in names if not lora.modules or name.rpartition(".")[2] in lora.modules]
        with warnings.catch_warnings(action="ignore"):
            peft.inject_adapter_in_model(
                peft.LoraConfig(r=lora.rank, lora_alpha=lora.alpha, target_modules=names), self.model
            )
        for name, first in first_weights(dict(zip(lora.layers, chosen, strict=True)), self.run.seed).items():
            weight = self.layers.get_parameter(name)
            weight.data = first.to(self.device)
            self.weights[f"model.{name}"], self.rates[f"model.{name}"] = weight, 1

    def context(self, questions: Questions, hidden: Tensor) -> Context:
        evidence = [self.evidence[id(q)] for q in questions]
        lengths = torch.tensor([len(self.prompts[id(q)]) for q in questions])
        nodes = pad([e.nodes for e in evidence], width=1).to(self.device)
        return Context(
            hidden[:, : lengths.max()].float(),
            (torch.arange(int(lengths.max())) < lengths[:, None]).to(self.device),
            nodes,
            (torch.arange(nodes.shape[1]) < torch.tensor([[e.linked] for e in evidence])).to(self.device),
            pad([e.activation for e in evidence], 0, width=1).float().to(self.device),
            self.features[nodes],
            pad([e.edges for e in evidence]).to(self.device),
            torch.tensor([self.topic(q) for q in questions], device=self.device),
            torch.stack([self.states[e.top] for e in evidence]) if self.states else hidden[:, :0].float(),
        )

    def topic(self, question: Question) -> list[int]:
        """Count the tokens on each side of the topic, which is not how the engine finds it."""
        if self.arm.positions != "topic":
            return [0, 0, 0]
        (start, end, _), text = question.mentions[0], question.text
        whole, *before = self.tokenizer.texts([text, text[:start].rstrip(), text[:end], split_cue(text)[0]])
        spaced = self.tokenizer.decode(whole[len(before[0]) :][:1]) == " "
        first, *ends = (len(self.prompts[id(question)]) - len(whole) + len(each) for each in before)
        return [first + spaced, *ends]

    @torch.no_grad()
    def name_states(self, node: int | None) -> Tensor:
        states = torch.zeros(name_states.MOST_TOKENS, self.model.config.hidden_size, device=self.device)
        if node is not None:
            [before], name = self.tokenizer.texts([name_states.BEFORE_A_NAME]), self.names[node][:-1]
            read = self.model(torch.tensor([before + name], device=self.device), output_hidden_states=True)
            own = read.hidden_states[self.first][0, len(before) :]
            count = min(len(own), len(states))
            states[:count] = own[:count]
            states[count - 1] = own[-1]
        return states

    def answer(self, context: Context, answers: Tokens) -> AnswerPrefix:
        longest = max(map(len, answers))
        before = torch.ones(longest, longest, dtype=torch.bool).tril(-1)
        read = torch.where(before, pad(answers)[:, None], -1).to(self.device)
        return AnswerPrefix(read, self.name_table[context.nodes, :longest])

    def forward(self, questions: Questions, answers: Tokens) -> tuple[Tensor, Tensor, dict[str, Any]]:
        """Return logits at every position, labels, and what the mechanism found."""
        prompts = [self.prompts[id(q)] for q in questions]
        tokens = pad([p + a[:-1] for p, a in zip(prompts, answers, strict=True)]).to(self.device)
        labels = pad([[-1] * (len(p) - 1) + a for p, a in zip(prompts, answers, strict=True)]).to(self.device)
        starts = torch.tensor([[len(p) - 1] for p in prompts], device=self.device)
        slot = (torch.arange(tokens.shape[1], device=self.device) - starts).clamp(0, max(map(len, answers)) - 1)
        found: dict[str, Any] = {}

        def run_mechanism(module: nn.Module, arguments: tuple[Any, ...]) -> None:
            found["context"] = context = self.context(questions, arguments[0].detach())
            found.update(self.channel(context, self.answer(context, answers)))

        def inject(place: int) -> Callable[..., tuple[Any, ...]]:
            def hook(module: nn.Module, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
                hidden, *rest = arguments
                signal = found["signal"].take_along_dim(slot[..., None], 1)
                if self.arm.positions == "answer":
                    signal = signal * (labels >= 0)[..., None]
                if self.arm.positions == "topic":
                    before = F.pad(found["prompt_signal"], (0, 0, 0, signal.shape[1] - found["prompt_signal"].shape[1]))
                    signal = torch.where((torch.arange(tokens.shape[1]).to(starts) < starts)[..., None], before, signal)
                if self.soft_tokens:
                    signal = torch.cat([found["soft_prompt"], signal[:, self.soft_tokens :]], 1)
                rms = hidden.float().square().mean(-1, keepdim=True).sqrt()
                if self.channel.mechanism.adapts:
                    signal = signal * (hidden / rms @ self.channel.downs[place])
                gate = self.channel.gates[place] if self.arm.gate == "learned" else self.channel.gates[place].detach()
                if self.channel.mechanism.projects:
                    signal = signal @ self.channel.projections[place]
                return (hidden + gate * rms * signal).to(hidden.dtype), *rest

            return hook

        hooks = []
        if self.channel:
            hooks.append(self.layers[self.first].register_forward_pre_hook(run_mechanism))
            hooks += [self.layers[at].register_forward_pre_hook(inject(i)) for i, at in enumerate(self.arm.layers)]
        mixed = bool(self.arm.tuned_layers) and self.dtype != torch.float32
        with torch.autocast(self.device.type, self.dtype if mixed else None, enabled=mixed):
            logits = self.model(tokens.clamp(min=0), attention_mask=tokens >= 0, use_cache=False).logits
        for hook in hooks:
            hook.remove()
        return logits, labels, found

    def gold(self, questions: Questions) -> Tokens:
        return [self.names[q.option_nodes[q.answer]] for q in questions]

    def node_loss(self, questions: Questions, context: Context, scores: Tensor) -> Tensor:
        rows = zip(questions, context.nodes.tolist(), strict=True)
        true = torch.tensor([[float(n in q.true_nodes) for n in nodes] for q, nodes in rows], device=self.device)
        each = F.binary_cross_entropy_with_logits(scores.float(), true, reduction="none")
        return (each * (context.nodes >= 0)).sum() / len(questions)

    def losses(self, questions: Questions) -> dict[str, Tensor]:
        logits, labels, found = self.forward(questions, self.gold(questions))
        losses = {"loss": F.cross_entropy(logits.flatten(0, 1).float(), labels.flatten(), ignore_index=-1)}
        if self.channel and (power := self.channel.mechanism.forgives):
            right = logits.float().softmax(-1).gather(-1, labels.clamp(min=0)[..., None])[labels >= 0]
            losses["loss"] = ((1 - right**power) / power).mean()
        if self.channel and self.channel.mechanism.learns_node_scores():
            losses["node_loss"] = self.node_loss(questions, found["context"], found["node_scores"])
        return losses

    def warmup_losses(self, questions: Questions) -> dict[str, Tensor]:
        tokens = pad([self.prompts[id(q)] for q in questions], 0).to(self.device)
        hidden = self.model.base_model(tokens, output_hidden_states=True).hidden_states[self.first]
        context = self.context(questions, hidden)
        return {"warmup/node_loss": self.node_loss(questions, context, self.channel(context)["node_scores"])}

    def batches(self, steps: int, size: int) -> list[Questions]:
        train = self.taught
        prompts = torch.tensor([len(self.prompts[id(q)]) - 1 for q in train])
        lengths = torch.tensor([len(a) for a in self.gold(train)]) * (prompts.max() + 1) + prompts
        return [[train[i] for i in items] for items in schedule(lengths, self.run.seed, steps, size).tolist()]

    def steps(self, *, warmup: bool = False) -> Iterator[dict[str, float]]:
        """Yield each step's losses."""
        train, options = self.arm.train, self.arm.options
        sizes = (options["warmup_steps"], options["warmup_batch_size"]) if warmup else (train.steps, train.batch_size)
        groups = [{"params": [w], "lr": train.learning_rate * self.rates[n]} for n, w in self.weights.items()]
        optimiser = torch.optim.AdamW(groups, weight_decay=train.weight_decay, fused=True)
        decays = warmup or train.schedule == "linear"
        rates = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda at: 1 - decays * at / max(sizes[0], 1))
        for questions in self.batches(*sizes):
            losses = self.warmup_losses(questions) if warmup else self.losses(questions)
            optimiser.zero_grad()
            torch.stack(list(losses.values())).sum().backward()
            torch.nn.utils.clip_grad_norm_(self.weights.values(), train.clip)
            optimiser.step()
            rates.step()
            yield {name: loss.item() for name, loss in losses.items()}

    @torch.no_grad()
    def score(self, questions: Questions, at_once: int = 2) -> Tensor:
        """Return each option's log-likelihood, [questions, options]."""
        scores = []
        for start in range(0, len(questions), at_once):
            pairs = [(q, self.names[n]) for q in questions[start : start + at_once] for n in q.option_nodes]
            logits, labels, _ = self.forward([q for q, _ in pairs], [name for _, name in pairs])
            each = F.cross_entropy(logits.flatten(0, 1).float(), labels.flatten(), ignore_index=-1, reduction="none")
            scores.append(-each.view_as(labels).sum(1))
        return torch.cat(scores).view(len(questions), -1).cpu()
