// The page's three Bokeh figures. Each comes with its data sources, which start empty.

const field = (name) => ({ field: name });
const fields = (...names) => Object.fromEntries(names.map((name) => [name, field(name)]));

/** A figure in the element `name`. `draw` adds its glyphs, and makes their sources with its second argument. */
async function showFigure(name, options, draw) {
  const plot = Bokeh.Plotting.figure({ name, tools: [], toolbar_location: null, outline_line_color: null, ...options });
  const parts = { plot };
  const source = (name, columns) => {
    const data = Object.fromEntries(columns.split(" ").map((column) => [column, []]));
    return (parts[name] = new Bokeh.ColumnDataSource({ name, data }));
  };
  draw(plot, source);
  await Bokeh.Plotting.show(plot, byId(name));
  return parts;
}

/** Rows as the columns of a source. */
function fill(source, rows) {
  source.data = Object.fromEntries(Object.keys(source.data).map((key) => [key, rows.map((row) => row[key])]));
}

function networkFigure() {
  const bare = { x_axis_type: null, y_axis_type: null, min_border: 0, lod_threshold: null };
  return showFigure("network", { x_range: [0, 1], y_range: [0, 1], sizing_mode: "stretch_both", ...bare }, (plot, source) => {
    const zoom = new Bokeh.WheelZoomTool({ zoom_on_axis: false, speed: 1 / 400 });
    plot.add_tools(new Bokeh.PanTool(), zoom);
    plot.toolbar.active_scroll = zoom;

    // The plain Text glyph never reads a name as TeX or as HTML, which titles and tooltips do.
    const words = { text_align: "center", text_baseline: "middle", text_font: "sans-serif", text_color: look.ink };
    const camps = source("camps", "x y radius top text");
    plot.circle({ ...fields("x", "y", "radius"), source: camps, color: look.camp });
    plot.text({ ...fields("x", "text"), y: field("top"), y_offset: -9, source: camps, ...words, text_font_size: "12px" });

    const curve = fields("x0", "y0", "x1", "y1", "cx", "cy");
    const selected = source("selected", "x0 y0 x1 y1 cx cy");
    plot.quadratic({ ...curve, source: selected, line_color: look.highlight, line_width: 14, line_cap: "round" });
    const arrows = source("arrows", "tie x0 y0 x1 y1 cx cy hx hy angle head width colour opacity");
    plot.quadratic({ ...curve, source: arrows, line_color: field("colour"), line_alpha: field("opacity"), line_width: field("width") });
    plot.scatter({
      x: field("hx"), y: field("hy"), size: field("head"), angle: field("angle"), marker: { value: "triangle" }, source: arrows,
      fill_color: field("colour"), fill_alpha: field("opacity"), line_color: null,
    });

    const agents = source("agents", "agent x y size fill rim ring halo opacity");
    plot.scatter({ ...fields("x", "y"), size: field("halo"), source: agents, fill_color: look.highlight, line_color: null });
    plot.scatter({
      ...fields("x", "y", "size"), source: agents,
      fill_color: field("fill"), fill_alpha: field("opacity"),
      line_color: field("rim"), line_alpha: field("opacity"), line_width: field("ring"),
    });
    plot.text({
      ...fields("x", "y", "text"), source: source("labels", "x y text size drop colour backing"), ...words,
      y_offset: field("drop"), text_font_size: field("size"), text_color: field("colour"),
      background_fill_color: "white", background_fill_alpha: field("backing"),
    });
  });
}

function chart(name, options, draw) {
  return showFigure(name, { height: 150, sizing_mode: "stretch_width", x_range: [0, 1], y_range: [0, 1], ...options }, (plot, source) => {
    for (const grid of [...plot.xgrids, ...plot.ygrids]) grid.visible = false;
    for (const axis of [...plot.xaxes, ...plot.yaxes]) {
      axis.setv({ axis_line_color: look.neutral, major_tick_line_color: look.neutral, minor_tick_line_color: null });
      axis.setv({ axis_label_text_font_style: "normal", axis_label_text_font_size: "12px" });
    }
    plot.yaxes[0].ticker.desired_num_ticks = 4;
    draw(plot, source, { source: source("truth", "n rho"), line_color: look.ink, line_dash: { value: [5, 3] } });
  });
}

function posteriorFigure() {
  return chart("posterior", { x_axis_label: "rho", y_axis_label: "density" }, (plot, source, truth) => {
    const bars = source("bars", "left right chance density colour");
    plot.quad({ ...fields("left", "right"), top: field("density"), bottom: 0, source: bars, color: field("colour"), line_width: 0.5 });
    plot.vspan([0], { line_color: look.neutral, line_width: 0.5 });
    plot.vspan(field("rho"), { ...truth });
  });
}

function courseFigure() {
  return chart("course", { x_axis_label: `choices toward the partner${data.timed ? "" : ", in the log's order"}`, y_axis_label: "rho" }, (plot, source, truth) => {
    plot.xaxes[0].ticker.min_interval = 1;
    const [points, marks] = [source("points", "n mean low high"), source("marks", "n mean text")];
    const place = { x: field("n"), y: field("mean") };
    plot.varea({ x: field("n"), y1: field("low"), y2: field("high"), source: points, fill_color: look.faint });
    plot.hspan([0], { line_color: look.neutral, line_width: 0.5 });
    plot.line({ x: field("n"), y: field("rho"), ...truth });
    plot.line({ ...place, source: points, line_color: look.ink, line_width: 1.8 });
    plot.scatter({ ...place, size: 14, source: marks, fill_color: look.highlight, line_color: look.ink });
    plot.text({ ...place, text: field("text"), source: marks, text_align: "center", text_baseline: "middle", text_font_size: "10px" });
  });
}
