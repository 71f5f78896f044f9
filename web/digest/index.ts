import type { FeatureView } from "../frame/repo-frame.tsx";
import { DigestPage } from "./digest-page.tsx";

export const digestView: FeatureView = { path: "/digest", label: "Digest", page: DigestPage };
