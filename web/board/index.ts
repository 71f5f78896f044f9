import type { FeatureView } from "../frame/repo-frame.tsx";
import { Board } from "./board.tsx";

export const boardView: FeatureView = { path: "/board", label: "Board", page: Board };
