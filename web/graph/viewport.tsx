import type { ReactNode } from "react";
import { useEffect, useEffectEvent, useLayoutEffect, useRef, useState } from "react";
import { flushSync } from "react-dom";
import { useKeys } from "../ui/keys.ts";

const STEP = 1.25;
const [SMALLEST, LARGEST] = [0.05, 2];

/** A drawing opens fitted to the screen, unless its text would then be too small to read. */
const READABLE = 0.65;

/** Shows a drawing of this size, to be scrolled, fitted and zoomed. */
export function Viewport({
  width,
  height,
  children,
}: {
  width: number;
  height: number;
  children: ReactNode;
}): ReactNode {
  const frame = useRef<HTMLDivElement>(null);
  const [room, setRoom] = useState<{ width: number; height: number }>();
  const [chosen, setChosen] = useState<number | "fit">();
  const fit = room ? Math.min(room.width / width, room.height / height, 1) : 1;
  const scale = chosen === "fit" ? fit : (chosen ?? Math.max(fit, READABLE));

  useLayoutEffect(() => {
    const element = frame.current as HTMLElement;
    const measure = (): void =>
      setRoom({ width: element.offsetWidth - 1, height: Number.parseFloat(getComputedStyle(element).maxHeight) - 1 });
    const observer = new ResizeObserver(measure);
    observer.observe(document.body);
    measure();
    return () => observer.disconnect();
  }, []);

  /** Keeps what is in the middle of the frame there. */
  function zoom(factor: number): void {
    const element = frame.current as HTMLElement;
    const next = Math.min(Math.max(scale * factor, SMALLEST), LARGEST);
    const moved = (start: number, size: number): number => ((start + size / 2) * next) / scale - size / 2;
    const [left, top] = [
      moved(element.scrollLeft, element.clientWidth),
      moved(element.scrollTop, element.clientHeight),
    ];
    flushSync(() => setChosen(next));
    element.scrollTo(left, top);
  }

  const onWheel = useEffectEvent((event: WheelEvent) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoom(STEP ** (-event.deltaY / 100));
  });
  // React's own listener for the wheel can't keep the browser from zooming the whole page.
  useEffect(() => {
    const [element, listener] = [frame.current, (event: WheelEvent) => onWheel(event)];
    element?.addEventListener("wheel", listener, { passive: false });
    return () => element?.removeEventListener("wheel", listener);
  }, []);

  useKeys({ "+": () => zoom(STEP), "=": () => zoom(STEP), "-": () => zoom(1 / STEP), 0: () => setChosen("fit") });

  return (
    <div className="panel">
      <div className="panel-head">
        <span className="muted" role="status">
          {Math.round(scale * 100)}%
        </span>
        <div className="row">
          <button type="button" aria-label="Zoom out" onClick={() => zoom(1 / STEP)}>
            −
          </button>
          <button type="button" aria-label="Zoom in" onClick={() => zoom(STEP)}>
            +
          </button>
          <button type="button" aria-pressed={chosen === "fit"} onClick={() => setChosen("fit")}>
            Fit
          </button>
        </div>
      </div>
      <div ref={frame} className="viewport">
        <div style={{ width: width * scale, height: height * scale }}>
          <div className="drawing" style={{ width, height, scale }}>
            {children}
          </div>
        </div>
      </div>
    </div>
  );
}
