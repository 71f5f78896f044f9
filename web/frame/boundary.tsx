import { Component, type ReactNode } from "react";
import { Page } from "../ui/page.tsx";
import { Problem } from "../ui/states.tsx";

interface Props {
  /** When it changes, the children get another try. */
  resetKey: string;
  children: ReactNode;
}

/** An error boundary: it shows a rendering error in place of a blank window. */
export class Boundary extends Component<Props, { error?: Error }> {
  override state: { error?: Error } = {};

  static getDerivedStateFromError(error: Error): { error: Error } {
    return { error };
  }

  override componentDidUpdate({ resetKey }: Props): void {
    if (this.state.error && resetKey !== this.props.resetKey) this.setState({ error: undefined });
  }

  override render(): ReactNode {
    if (!this.state.error) return this.props.children;
    return (
      <Page title="This page could not be shown">
        <Problem error={this.state.error} retry={() => window.location.reload()} />
      </Page>
    );
  }
}
