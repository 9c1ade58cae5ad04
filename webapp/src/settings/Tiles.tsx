import type { LucideIcon } from "lucide-react";
import { useId } from "react";
import styles from "./Form.module.css";

interface Props<Key extends string> {
  label: string;
  options: Record<Key, { label: string; icon: LucideIcon }>;
  value: Key;
  onChange: (value: Key) => void;
}

/** One of a few, as a row of radio buttons. */
export function Tiles<Key extends string>({ label, options, value, onChange }: Props<Key>) {
  const name = useId();
  return (
    <div role="radiogroup" aria-label={label} className={styles.tiles}>
      {(Object.keys(options) as Key[]).map((key) => {
        const Icon: LucideIcon = options[key].icon;
        return (
          <label key={key}>
            <input
              type="radio"
              name={name}
              checked={key === value}
              onChange={() => onChange(key)}
            />
            <Icon />
            {options[key].label}
          </label>
        );
      })}
    </div>
  );
}
