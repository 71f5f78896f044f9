import { type ReactNode, useMemo } from "react";
import { Link } from "wouter";
import { inWords } from "../../src/protocol/words/plain.ts";
import { toneOf } from "../ui/badge.tsx";
import { layOut, NODE } from "./layout.ts";
import type { Graph, Node } from "./model.ts";
import { Viewport } from "./viewport.tsx";

/** Describes a node's incoming edges, for screen readers. */
function edgesText({ id }: Node, { nodes, edges }: Graph): string {
  const ties = edges.filter(({ to }) => to === id);
  return ties
    .map(({ from, waits }) => `${waits ? "Waits for" : "Within"} ${nodes.find((node) => node.id === from)?.title}.`)
    .join(" ");
}

function Card({ node, ties }: { node: Node; ties?: string }): ReactNode {
  const { kind, title, state, progress, href } = node;
  const waitsForPerson = !!progress?.needs_attention;
  const card = {
    className: "node",
    "data-kind": kind,
    "data-tone": waitsForPerson ? "warn" : toneOf(state),
    title,
    style: NODE,
  };
  const words = (
    <>
      <span>{title}</span>
      <small>
        {progress
          ? `${progress.landed} of ${progress.total} landed${waitsForPerson ? " · needs a person" : ""}`
          : `${kind} · ${inWords(state)}`}
      </small>
      {ties && <span className="spoken">{ties}</span>}
    </>
  );
  return href ? (
    <Link href={href} {...card}>
      {words}
    </Link>
  ) : (
    <div {...card}>{words}</div>
  );
}

export function Drawing({ graph }: { graph: Graph }): ReactNode {
  const { layout, loose } = useMemo(() => {
    const tied = new Set(graph.edges.flatMap(({ from, to }) => [from, to]));
    return {
      layout: layOut({ ...graph, nodes: graph.nodes.filter(({ id }) => tied.has(id)) }),
      loose: graph.nodes.filter(({ id }) => !tied.has(id)),
    };
  }, [graph]);
  const { width, height } = layout;
  return (
    <>
      {layout.nodes.length > 0 && (
        <Viewport width={width} height={height}>
          <svg width={width} height={height} aria-hidden="true">
            <marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="6" markerHeight="6" orient="auto">
              <path d="M0,0 8,4 0,8z" />
            </marker>
            {layout.grids.map(({ left, top, ...size }) => (
              <rect key={`${left} ${top}`} x={left} y={top} {...size} rx={8} className="within" />
            ))}
            {layout.edges.map(({ path, waits }, index) => (
              <path key={index} d={path} className={waits ? "waits" : "within"} />
            ))}
          </svg>
          {layout.nodes.map(({ left, top, ...node }) => (
            <div key={node.id} style={{ left, top }}>
              <Card node={node} ties={edgesText(node, graph)} />
            </div>
          ))}
        </Viewport>
      )}
      {loose.length > 0 && (
        <section className="stack">
          <h2>Standing alone</h2>
          <div className="row loose">
            {loose.map((node) => (
              <Card key={node.id} node={node} />
            ))}
          </div>
        </section>
      )}
    </>
  );
}
