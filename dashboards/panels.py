"""The few kinds of panel that the dashboards are made of."""

from typing import TypeVar

from grafana_foundation_sdk.builders import bargauge, common, dashboard, prometheus, stat, timeseries
from grafana_foundation_sdk.models import common as style
from grafana_foundation_sdk.models import dashboard as model

from dashboards.queries import METRICS, RANGE, STEP, or_zero

DATASOURCE = style.DataSourceRef("prometheus", "${datasource}")
TAG = "sidecar"

Panel = TypeVar("Panel", stat.Panel, bargauge.Panel, timeseries.Panel)


def number(title: str, meaning: str, query: str, unit: str = "short") -> stat.Panel:
    """One figure for the whole time range."""
    panel = _described(stat.Panel(), title, meaning, unit).span(4).height(4)
    panel.graph_mode(style.BigValueGraphMode.NONE).color_mode(style.BigValueColorMode.NONE)
    return panel.reduce_options(_last_value()).with_target(_target(or_zero(query, RANGE)).instant())


def ranking(title: str, meaning: str, query: str, legend: str, unit: str) -> bargauge.Panel:
    """The whole time range by label, largest first."""
    panel = _described(bargauge.Panel(), title, meaning, unit).span(8).height(8)
    panel.orientation(style.VizOrientation.HORIZONTAL).display_mode(style.BarGaugeDisplayMode.BASIC)
    target = _target(f"sort_desc({or_zero(query, RANGE)})").legend_format(legend).instant()
    return panel.reduce_options(_last_value()).with_target(target)


def lines(title: str, meaning: str, queries: dict[str, str], unit: str = "short") -> timeseries.Panel:
    """`queries` are keyed by their legends."""
    panel = _described(timeseries.Panel(), title, meaning, unit).span(12).height(8)
    panel.legend(
        common.VizLegendOptions()
        .show_legend(True)
        .display_mode(style.LegendDisplayMode.LIST)
        .placement(style.LegendPlacement.BOTTOM)
    )
    panel.tooltip(
        common.VizTooltipOptions().mode(style.TooltipDisplayMode.MULTI).sort(style.SortOrder.DESCENDING)
    )
    for index, (legend, query) in enumerate(queries.items()):
        panel.with_target(_target(query, "ABCD"[index]).legend_format(legend).range())
    return panel


def bars(title: str, meaning: str, query: str, legend: str, unit: str = "short") -> timeseries.Panel:
    """What happened in each step of the graph, stacked."""
    panel = lines(title, meaning, {legend: or_zero(query, STEP)}, unit).interval("30s").max_data_points(120)
    panel.draw_style(style.GraphDrawStyle.BARS).bar_alignment(style.BarAlignment.BEFORE).fill_opacity(80)
    return panel.stacking(common.StackingConfig().mode(style.StackingMode.NORMAL))


def board(
    name: str, title: str, *panels: stat.Panel | bargauge.Panel | timeseries.Panel
) -> dashboard.Dashboard:
    siblings = dashboard.DashboardLink("Sidecar").type(model.DashboardLinkType.DASHBOARDS).tags([TAG])
    result = (
        dashboard.Dashboard(f"Sidecar / {title}")
        .uid(f"sidecar-{name}")
        .tags([TAG])
        .time("now-1h", "now")
        .refresh("30s")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .link(siblings.include_vars(True).keep_time(True))
        .with_variable(dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus"))
        .with_variable(_choice("namespace", METRICS.build_info.name))
        .with_variable(_choice("agent", f'{METRICS.calls.name}{{namespace=~"$namespace"}}'))
        .with_variable(_choice("model", f'{METRICS.attempts.name}{{namespace=~"$namespace"}}'))
    )
    for panel_id, panel in enumerate(panels, 1):
        result.with_panel(panel.id(panel_id))
    for variable in result.build().templating.list_val or ():
        variable.auto = variable.auto_min = variable.auto_count = None  # the SDK's, not in Grafana's schema
    return result


def _described(panel: Panel, title: str, meaning: str, unit: str) -> Panel:
    colours = dashboard.FieldColor().mode(model.FieldColorModeId.PALETTE_CLASSIC)
    return (
        panel.title(title).description(meaning).datasource(DATASOURCE).unit(unit).min(0).color_scheme(colours)
    )


def _target(query: str, ref_id: str = "A") -> prometheus.Dataquery:
    return prometheus.Dataquery().datasource(DATASOURCE).expr(query).ref_id(ref_id)


def _last_value() -> common.ReduceDataOptions:
    return common.ReduceDataOptions().calcs(["lastNotNull"])


def _choice(label: str, source: str) -> dashboard.QueryVariable:
    return (
        dashboard.QueryVariable(label)
        .label(label.capitalize())
        .datasource(DATASOURCE)
        .query(f"label_values({source}, {label})")
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(model.VariableSort.ALPHABETICAL_ASC)
        .multi(True)
        .include_all(True)
        .all_value(".*")  # also matches where there is no such label: outside Kubernetes, no namespace
        .current(model.VariableOption(text="All", value="$__all"))
    )
