import dagre from "@dagrejs/dagre";
import { groupBy } from "../../src/protocol/groups.ts";
import type { Edge, Graph, Node } from "./model.ts";

export const NODE = { width: 216, height: 52 };
const MARGIN = 16;
const GAP = 12;

/** More siblings than this, with nothing else tied to them, are laid out as a grid. */
const LONGEST_COLUMN = 8;

/** A grid is about twice as wide as it is high, as a screen is. */
const GRID_SHAPE = 2;

export interface Layout {
  width: number;
  height: number;
  /** In reading order, which is also the keyboard's. */
  nodes: (Node & { left: number; top: number })[];
  edges: (Edge & { path: string })[];
  /** The outline of each grid. */
  grids: Box[];
}

interface Box {
  left: number;
  top: number;
  width: number;
  height: number;
}

/** Siblings that take one place in the layout. */
interface Grid extends Pick<Box, "width" | "height"> {
  id: string;
  parent: string;
  members: string[];
  columns: number;
}

type Point = { x: number; y: number };

/** Returns an SVG path that is horizontal at each point, so that it leaves and enters nodes at their sides. */
function curveThrough(points: Point[]): string {
  const steps = points.map(({ x, y }, index) => {
    const last = points[index - 1];
    return last ? `C${(last.x + x) / 2},${last.y} ${(last.x + x) / 2},${y} ${x},${y}` : `M${x},${y}`;
  });
  return steps.join(" ");
}

function gridsOf(edges: readonly Edge[]): Grid[] {
  const ties = groupBy(
    edges.flatMap(({ from, to }) => [from, to]),
    (id) => id,
  );
  const toLeaves = edges.filter(({ to, waits }) => !waits && ties.get(to)?.length === 1);
  return [...groupBy(toLeaves, ({ from }) => from)]
    .filter(([, { length }]) => length > LONGEST_COLUMN)
    .map(([parent, siblings]) => {
      const [across, down] = [NODE.width + GAP, NODE.height + GAP];
      const columns = Math.round(Math.sqrt((siblings.length * down * GRID_SHAPE) / across));
      const size = { width: columns * across + GAP, height: Math.ceil(siblings.length / columns) * down + GAP };
      return { id: `within ${parent}`, parent, members: siblings.map(({ to }) => to), columns, ...size };
    });
}

export function layOut({ nodes, edges: given }: Pick<Graph, "nodes" | "edges">): Layout {
  const grids = gridsOf(given);
  const gridOf = new Map(grids.flatMap((grid) => grid.members.map((id) => [id, grid])));
  const edges = [
    ...given.filter(({ to }) => !gridOf.has(to)),
    ...grids.map(({ id, parent }) => ({ from: parent, to: id, waits: false })),
  ];
  const graph = new dagre.graphlib.Graph();
  graph.setGraph({ rankdir: "LR", nodesep: GAP, ranksep: 56, marginx: MARGIN, marginy: MARGIN });
  for (const { id } of nodes) if (!gridOf.has(id)) graph.setNode(id, { ...NODE });
  for (const { id, width, height } of grids) graph.setNode(id, { width, height });
  for (const { from, to } of edges) graph.setEdge(from, to, {});
  dagre.layout(graph);

  function boxOf(id: string): Box {
    const grid = gridOf.get(id);
    const { x, y, width, height } = graph.node(grid?.id ?? id);
    const [left, top] = [x - width / 2, y - height / 2];
    if (!grid) return { left, top, width, height };
    const at = grid.members.indexOf(id);
    return {
      left: left + GAP + (at % grid.columns) * (NODE.width + GAP),
      top: top + GAP + Math.floor(at / grid.columns) * (NODE.height + GAP),
      ...NODE,
    };
  }

  const { width = 0, height = 0 } = nodes.length > 0 ? graph.graph() : {};
  const side = (id: string, sign: number): Point => ({
    x: graph.node(id).x + (sign * graph.node(id).width) / 2,
    y: graph.node(id).y,
  });
  return {
    width,
    height,
    nodes: nodes
      .map((node) => ({ ...node, ...boxOf(node.id) }))
      .sort((one, other) => one.left - other.left || one.top - other.top),
    edges: edges.map((edge) => {
      // A line to the next column needs none of the bends that steer a longer one between nodes.
      const bends = graph.edge(edge.from, edge.to).points.slice(1, -1);
      return {
        ...edge,
        path: curveThrough([side(edge.from, 1), ...(bends.length > 1 ? bends : []), side(edge.to, -1)]),
      };
    }),
    grids: grids.map(({ id }) => boxOf(id)),
  };
}
