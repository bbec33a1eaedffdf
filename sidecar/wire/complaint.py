"""A provider's error, read the same way whichever shape it has: vendors and clouds mix them freely."""

from msgspec import Struct

from sidecar.wire.values import Json, count, decode, number, obj, objects, text


class Complaint(Struct, kw_only=True):
    codes: list[str]  # every structured name for what went wrong, in lower case, the most specific first
    message: str
    parameters: list[str]  # the fields of the request that it points at
    status: int | None  # where the body repeats one
    retry_after: float | None


def parse_complaint(body: bytes) -> Complaint:
    report = decode(body)
    return read_complaint(next(iter(objects(report)), obj(report)))  # Gemini may wrap it in an array


def read_complaint(report: Json) -> Complaint:
    error = obj(report.get("error")) or obj(report.get("message")) or report
    details = objects(error.get("details")) or [obj(error.get("details"))]
    invalid = objects(error.get("detail"))  # the validation errors of servers built on FastAPI
    codes = [detail.get(name) for detail in details for name in ("error_code", "reason")]
    codes += [error.get(name) for name in ("code", "type", "status", "__type")]
    if any(
        "PerDay" in text(v.get("quotaId")) for detail in details for v in objects(detail.get("violations"))
    ):
        codes.insert(0, "daily_quota")
    messages = [error.get(name) for name in ("message", "Message", "error", "detail")]
    messages += [item.get("msg") for item in invalid]
    parameters = [error.get("param")] + [str(item["loc"]) for item in invalid if "loc" in item]
    statuses = (count(error.get(name)) for name in ("status_code", "code", "status"))
    delays = (number(text(detail.get("retryDelay")).removesuffix("s")) for detail in details)
    return Complaint(
        codes=[code.rpartition("#")[2].lower() for code in map(text, codes) if code],
        message=next(filter(None, map(text, messages)), ""),
        parameters=list(filter(None, map(text, parameters))),
        status=next((status for status in statuses if 400 <= status < 600), None),
        retry_after=next(filter(None, delays), None),
    )
