"""What the service shows: the JSON of the commands and the routes. A number that is not finite is null."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from datetime import datetime
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from autoaxiom_api.registry import KINDS

if TYPE_CHECKING:
    Kind = str
else:
    Kind = Literal[*KINDS]
Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
FINISHED: tuple[Status, ...] = ("succeeded", "failed", "cancelled")
MAX_PAGE = 1000

Item = TypeVar("Item")


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: str | None = Field(description="Pass it as `after` for the next page. Null on the last.")


def every(read: Callable[..., Page[Item]], *id: str) -> Iterator[Item]:
    """All the experiments, or all of one's rounds or runs, given the method that reads a page of them."""
    page = read(*id, limit=MAX_PAGE)
    yield from page.items
    while page.next is not None:
        page = read(*id, after=page.next, limit=MAX_PAGE)
        yield from page.items


class Cost(BaseModel):
    """Seconds are summed over tasks."""

    llm_seconds: float = 0.0
    smt_seconds: float = 0.0
    simulation_seconds: float = 0.0
    task_seconds: float = Field(0.0, description="All the time spent in workers.")
    peak_rss_mb: float = Field(0.0, description="The most that a process held during one task, in MiB.")
    tokens: int = 0
    usd: float = 0.0


class Progress(BaseModel):
    """Counts an evolution's rounds, a recovery's runs, a regression's legs or an identification's stages."""

    done: int
    total: int


class Experiment(BaseModel):
    id: str
    kind: Kind
    status: Status
    subject: str = Field(description="The name of the domain, the suite or the data set.")
    spec: dict[str, Any]
    progress: Progress
    error: str | None
    cost: Cost
    result: dict[str, Any] | None = Field(
        description="Once it has succeeded. Its fields depend on the kind, and are listed in docs/rest.md."
    )
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    running_seconds: float = Field(0.0, description="How long it has run, without waits and interruptions.")
    estimated_seconds: float | None = Field(
        None, description="About the time that it takes one worker. Null until its input has been read."
    )


class Estimate(BaseModel):
    """A mean, and the half-width of its 95% interval."""

    mean: float | None
    ci95: float | None


class Axiom(BaseModel):
    """One law in an evolution's lineage. `parent` is another's `key`."""

    model_config = ConfigDict(extra="allow")

    key: str
    parent: str | None
    role: str
    operator: str | None
    law: str
    size: int
    verdict: dict[str, Any] | None
    objective: Estimate | None
    metrics: dict[str, Estimate]
    annealed: float | None
    failure: str | None
    loss: float | None = Field(None, description="The objective's mean, signed so that lower is better.")
    proposer: str | None = Field(None, description="Null for a starting law, and for repair and tuning.")
    reason: str | None = Field(None, description="A model's own reason for its law.")
    call: str | None = Field(None, description="Names the model's reply, which is stored with its prompt.")


class Round(BaseModel):
    """`best`, `objective` and `metrics` are those of the best proved law so far, on the search seeds."""

    model_config = ConfigDict(extra="allow")

    number: int
    axioms: list[Axiom]
    best: str | None
    best_law: str | None
    objective: Estimate | None
    metrics: dict[str, Estimate]
    candidates: int
    simulations: int
    cost: Cost


class Run(BaseModel):
    """One run of a recovery. `number` is its place in the plan, from 1."""

    model_config = ConfigDict(extra="allow")

    number: int
    problem: str
    seed: int
    recovered: bool
    seconds: float


class Event(BaseModel):
    """A change to an experiment. Ids count from 1 without gaps.

    `data` holds `status` and `error` for a `status` event; `done` and `total` for `progress`;
    and those two with `number`, `best_law` and `objective` for `round`.
    """

    id: int
    type: Literal["status", "round", "progress"]
    data: dict[str, Any]
    created_at: datetime


class Dataset(BaseModel):
    id: str = Field(description="The SHA-256 of the content.")
    filename: str
    size: int


class Upload(Dataset):
    created_at: datetime = Field(description="When it was last sent under this name.")


class Column(BaseModel):
    name: str
    holds: Literal["numbers", "text", "index"] = Field(description="A log's times or runs are an `index`.")
    first: list[float | str | None] = Field(description="Its first values. A gap is null.")
    range: tuple[float, float] | None = None
    gaps: int = 0
    fault: str | None = Field(None, description="Why a column of mostly numbers could not be read.")


class Preview(BaseModel):
    """A data set as an experiment would read it."""

    rows: int
    columns: list[Column]
    notes: list[str] = Field(description="What was skipped or assumed.")


class DomainCost(BaseModel):
    """The cost of one round in a domain, with one proposer."""

    domain: str
    proposer: str = Field(
        "unknown", description="Or `replay`, or `unknown` for rounds that the first release stored."
    )
    rounds: int
    llm_seconds: Estimate
    smt_seconds: Estimate
    simulation_seconds: Estimate
    peak_rss_mb: Estimate
    tokens: int = Field(description="In all.")
    usd: float = Field(description="In all.")


class CostReport(BaseModel):
    domains: list[DomainCost]


class Histogram(BaseModel):
    """`buckets` are Prometheus's: (upper bound, cumulative count), the last bound being "+Inf"."""

    buckets: list[tuple[str, int]]
    count: int
    sum: float


class DomainTotals(BaseModel):
    """Everything that was ever stored for one domain."""

    seconds: dict[str, dict[str, Histogram]]  # of a round, by proposer and measure
    peak_rss_bytes: int
    tokens: int
    usd: float
    verdicts: dict[str, int]  # by verdict
    repairs: dict[str, int]  # by the repaired law's verdict


class RecoveryTotals(BaseModel):
    problem: str
    method: str
    runs: int
    recovered: int
    seconds: float


class Totals(BaseModel):
    """What `/metrics` exposes. Every key and name in it comes from a bounded set."""

    domains: dict[str, DomainTotals]
    recoveries: list[RecoveryTotals]
    experiments: dict[Kind, dict[Status, int]]
    waiting: int  # for a controller, or for a worker
    oldest_queued_seconds: float
